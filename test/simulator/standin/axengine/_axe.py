import atexit
from pathlib import Path

import numpy as np
from ml_dtypes import bfloat16

from ._axe_capi import engine_cffi as ffi
from ._axe_capi import engine_lib as lib
from ._driver import SIDES, NodeArg, buffer_sizes, check

DTYPES = {1: np.uint8, 3: np.float32, 6: np.int32, 7: np.uint32, 9: bfloat16}

check(lib.AX_SYS_Init(), 'Failed to initialize ax sys.')
check(lib.AX_ENGINE_Init(ffi.NULL), 'Failed to initialize ax sys engine.')
print('[INFO] Engine version:', ffi.string(lib.AX_ENGINE_GetVersion()).decode())
atexit.register(lib.AX_SYS_Deinit)
atexit.register(lib.AX_ENGINE_Deinit)


class Session:
    def __init__(self, path, _options):
        self._handle, self._context = ffi.new('void **'), ffi.new('void **')
        self._io = ffi.new('AX_ENGINE_IO_T *')
        data = Path(path).read_bytes()
        status = lib.AX_ENGINE_CreateHandleV2(self._handle, data, len(data), ffi.NULL)
        status = status or lib.AX_ENGINE_CreateContextV2(self._handle[0], self._context)
        check(status, 'Failed to load model.')
        count = ffi.new('uint32_t *')
        check(lib.AX_ENGINE_GetGroupIOInfoCount(self._handle[0], count), 'No shape groups.')
        self._shape_count = count[0]
        self.tensors = {side: [self._describe(side, g) for g in range(count[0])] for side in SIDES}
        self._arrays = {}
        for side in SIDES:
            self._allocate(side)

    def _describe(self, side, group):
        info = ffi.new('AX_ENGINE_IO_INFO_T **')
        check(lib.AX_ENGINE_GetGroupIOInfo(self._handle[0], group, info), 'No shapes.')
        return [
            NodeArg(
                ffi.string(meta.pName).decode(),
                np.dtype(DTYPES[meta.eDataType]),
                list(meta.pShape[0 : meta.nShapeSize]),
            )
            for meta in getattr(info[0], f'p{side}s')[0 : getattr(info[0], f'n{side}Size')]
        ]

    def _allocate(self, side):
        sizes = buffer_sizes(self.tensors[side])
        buffers = self._arrays[side] = ffi.new('AX_ENGINE_IO_BUFFER_T[]', len(sizes))
        setattr(self._io, f'p{side}s', buffers)
        setattr(self._io, f'n{side}Size', len(sizes))
        for buffer, size in zip(buffers, sizes, strict=True):
            buffer.nSize = size
            addresses = ffi.addressof(buffer, 'phyAddr'), ffi.addressof(buffer, 'pVirAddr')
            check(
                lib.AX_SYS_MemAllocCached(*addresses, size, 128, b''), 'Failed to allocate memory.'
            )

    def run(self, arrays, group):
        for buffer, array in zip(self._arrays['Input'], arrays, strict=True):
            ffi.memmove(buffer.pVirAddr, ffi.cast('void *', array.ctypes.data), array.nbytes)
            lib.AX_SYS_MflushCache(buffer.phyAddr, buffer.pVirAddr, buffer.nSize)
        model = self._handle[0], self._context[0]
        if self._shape_count > 1:
            check(lib.AX_ENGINE_RunGroupIOSync(*model, group, self._io), 'Failed to run model.')
        else:
            check(lib.AX_ENGINE_RunSyncV2(*model, self._io), 'Failed to run model.')
        outputs = []
        for buffer, out in zip(self._arrays['Output'], self.tensors['Output'][group], strict=True):
            lib.AX_SYS_MinvalidateCache(buffer.phyAddr, buffer.pVirAddr, buffer.nSize)
            view = np.frombuffer(ffi.buffer(buffer.pVirAddr, out.nbytes), out.dtype)
            outputs.append(view.reshape(out.shape).copy())
        return outputs

    def _unload(self):
        lib.AX_ENGINE_DestroyHandle(self._handle[0])
        self._handle[0] = ffi.NULL

    def __del__(self):
        self._unload()
