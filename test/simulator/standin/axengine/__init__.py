"""A stand-in for the vendor's axengine 0.1.3, for machines that don't have it.

It has the public and private names that the NPU backend uses, and the vendor's quirks that the
backend must cope with: it prints, leaks the board's buffers, and unloads in `__del__`.
"""

from ctypes.util import find_library
from importlib import import_module

_PROVIDERS = {
    'AxEngineExecutionProvider': ('ax_engine', '._axe'),
    'AXCLRTExecutionProvider': ('axcl_rt', '._axclrt'),
}
_available = [name for name, (library, _) in _PROVIDERS.items() if find_library(library)]
if not _available:
    raise ImportError('No providers found.')
print('[INFO] Available providers: ', _available)


def get_available_providers():
    return _available


class InferenceSession:
    def __init__(self, path, sess_options=None, providers=None, provider_options=None):
        if not isinstance(providers, list) or providers[0] not in _available:
            raise ValueError(f'No available provider found in {providers}.')
        print(f'[INFO] Using provider: {providers[0]}')
        provider = import_module(_PROVIDERS[providers[0]][1], __name__)
        self._sess = provider.Session(path, provider_options)

    def get_inputs(self, shape_group=0):
        return self._sess.tensors['Input'][shape_group]

    def get_outputs(self, shape_group=0):
        return self._sess.tensors['Output'][shape_group]

    def run(self, output_names, input_feed, run_options=None, shape_group=0):
        assert output_names is None, 'The real one mixes up outputs that are asked for by name.'
        arrays = []
        for tensor in self.get_inputs(shape_group):
            array = input_feed[tensor.name]
            assert (list(array.shape), array.dtype) == (tensor.shape, tensor.dtype), tensor.name
            assert array.flags.c_contiguous, 'The real one scrambles a transposed array.'
            arrays.append(array)
        return self._sess.run(arrays, shape_group)
