"""The Axera AX650 NPU, on a board or an M.2 card, through the vendor's axengine."""

from axvlm_ros.backends.axera.files import read_torch_tensors
from axvlm_ros.backends.axera.graph import Graph
from axvlm_ros.backends.axera.loader import Loader
from axvlm_ros.backends.axera.npu import Npu
from axvlm_ros.backends.axera.package import Package, find_files

__all__ = ['Graph', 'Loader', 'Npu', 'Package', 'find_files', 'read_torch_tensors']
