"""Device I/O on a board, whose NPU shares the CPU's memory but is not cache-coherent with it."""

from importlib import import_module
from typing import Any

from axvlm_ros.backends.axera.device_io import Buffer, DeviceIo, check_status
from axvlm_ros.backends.axera.files import Array


class BoardIo(DeviceIo):
    def __init__(self, session: Any) -> None:
        from axengine._axe_capi import engine_cffi, engine_lib, sys_lib

        self._ffi, self._engine, self._system = engine_cffi, engine_lib, sys_lib
        self._handle, self._context = session._handle[0], session._context[0]
        self._session, self._io = session, session._io
        self.inputs = self._buffers(self._io.pInputs, self._io.nInputSize)
        self.outputs = self._buffers(self._io.pOutputs, self._io.nOutputSize)

    def _buffers(self, structs: Any, count: int) -> list[Buffer]:
        return [
            Buffer(struct.phyAddr, struct.nSize, self._ffi.cast('char *', struct.pVirAddr))
            for struct in (structs[0:count] if structs else ())
            if struct.pVirAddr
        ]

    @staticmethod
    def start(device: int) -> None:
        import_module('axengine._axe')

    @staticmethod
    def prepare_shutdown() -> None:
        """Do nothing: any thread can."""

    def attach_thread(self) -> None:
        """Do nothing: a board has no per-thread context."""

    def bind(self, index: int, buffer: Buffer) -> None:
        struct = self._io.pInputs[index]
        struct.phyAddr, struct.nSize, struct.pVirAddr = buffer

    def write(self, buffer: Buffer, array: Array) -> None:
        self._ffi.memmove(buffer.pointer, self._char_pointer(array), array.nbytes)
        self._flush(buffer, 0, array.nbytes)

    def read(self, buffer: Buffer, array: Array) -> None:
        self._invalidate(buffer, 0, array.nbytes)
        self._ffi.memmove(self._char_pointer(array), buffer.pointer, array.nbytes)

    def copy(
        self, target: Buffer, target_offset: int, source: Buffer, source_offset: int, size: int
    ) -> None:
        self._invalidate(source, source_offset, size)
        self._ffi.memmove(target.pointer + target_offset, source.pointer + source_offset, size)
        self._flush(target, target_offset, size)

    def execute(self, group: int) -> None:
        if self._session._shape_count > 1:
            status = self._engine.AX_ENGINE_RunGroupIOSync(
                self._handle, self._context, group, self._io
            )
        else:
            status = self._engine.AX_ENGINE_RunSyncV2(self._handle, self._context, self._io)
        check_status(status, 'to run a graph')

    def free(self) -> None:
        """Free the buffers and the model. axengine would leak the buffers until a reboot."""
        for buffer in self.inputs + self.outputs:
            self._system.AX_SYS_MemFree(buffer.address, buffer.pointer)
        if self._handle:
            self._session._unload()

    def _flush(self, buffer: Buffer, offset: int, size: int) -> None:
        status = self._system.AX_SYS_MflushCache(
            buffer.address + offset, buffer.pointer + offset, size
        )
        check_status(status, 'a cache flush')

    def _invalidate(self, buffer: Buffer, offset: int, size: int) -> None:
        status = self._system.AX_SYS_MinvalidateCache(
            buffer.address + offset, buffer.pointer + offset, size
        )
        check_status(status, 'a cache invalidation')

    def _char_pointer(self, array: Array) -> Any:
        return self._ffi.cast('char *', array.ctypes.data)
