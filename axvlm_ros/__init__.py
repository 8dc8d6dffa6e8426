"""Ask a vision-language model what is in front of a robot."""

from importlib import import_module
from typing import TYPE_CHECKING

from axvlm_ros.errors import Status, VlmError

if TYPE_CHECKING:
    from axvlm_ros import frames
    from axvlm_ros.engine import Answer, Cancel, Region, Roi, Sighting, Turn, Usage, Vlm
    from axvlm_ros.loading import DEFAULT_MODEL, load

__all__ = [
    'DEFAULT_MODEL', 'Answer', 'Cancel', 'Region', 'Roi', 'Sighting', 'Status', 'Turn', 'Usage',
    'Vlm', 'VlmError', 'frames', 'load',
]  # fmt: skip
__version__ = '0.1.0'


def __getattr__(name: str) -> object:
    """Import on first use, so that the executables can catch signals before the slow imports."""
    if name == 'frames':
        return import_module('axvlm_ros.frames')
    if name in __all__:
        home = 'loading' if name in ('DEFAULT_MODEL', 'load') else 'engine'
        return getattr(import_module(f'axvlm_ros.{home}'), name)
    raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
