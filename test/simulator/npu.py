"""Builds the simulated driver, and makes axengine load it, in this process or another."""

import ctypes
import os
import subprocess
import sys
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from ml_dtypes import bfloat16

HERE = Path(__file__).parent
SONAME = 'libsimulated_npu.so'
PROVIDERS = ('board', 'card')
TYPE_CODES = {
    np.uint8: (1, 4),
    np.float32: (3, 15),
    np.int32: (6, 7),
    np.uint32: (7, 8),
    bfloat16: (9, 14),
}
"""Each dtype's code in the board's API and in the card's."""
AXENGINE_PATH = [] if find_spec('axengine') else [str(HERE / 'standin')]
"""Empty where the vendor's own axengine is installed, which is then the one under test."""

_COUNTERS = 'calls bytes buffers models loads faults cards last_card instant lose_writes fail_after'


class State(ctypes.Structure):
    """The counters and switches that driver/core.h describes."""

    _fields_ = (
        *((name, ctypes.c_int64) for name in _COUNTERS.split()),
        ('failing', ctypes.c_char * 64),
        ('last_fault', ctypes.c_char * 128),
    )

    def fail(self, function, after=0):
        """Have one call of a C function fail, once `after` calls of it have succeeded."""
        self.failing, self.fail_after = function.encode(), after

    def reset(self):
        self.calls = self.bytes = self.loads = self.faults = self.instant = self.lose_writes = 0
        self.cards, self.failing, self.last_fault = 1, b'', b''

    @property
    def leaks(self):
        """Buffers and models not freed, and the last misuse: `CLEAN` after a proper close."""
        return self.buffers, self.models, self.last_fault.decode()


CLEAN = (0, 0, '')


@cache
def _build():
    """A folder for each provider, with its libraries. They are one file, and share their state."""
    folder = tempfile.TemporaryDirectory(prefix='simulated-npu-')
    library = Path(folder.name) / SONAME
    flags = ['-shared', '-fPIC', '-O1', '-Wall', '-pthread', f'-Wl,-soname,{SONAME}']
    subprocess.run(['cc', *flags, *HERE.glob('driver/*.c'), '-o', library], check=True)
    for provider, names in {'board': ['ax_sys', 'ax_engine'], 'card': ['axcl_rt']}.items():
        (library.parent / provider).mkdir()
        for name in names:
            (library.parent / provider / f'lib{name}.so').symlink_to(library)
    return folder


def environment(providers=PROVIDERS, report=None, **switches):
    """The variables that give a new process the simulator. It leaves its `State` in `report`.

    The `switches` are `fail`, a C function whose first call fails; `cards`; and `control`, a
    folder: while that holds a file `fail` or `block`, every graph fails or blocks.
    """

    def prepended(name, paths):
        return os.pathsep.join([*map(str, paths), *filter(None, [os.environ.get(name)])])

    folder = Path(_build().name)
    switches |= {'report': report} if report else {}
    return {
        'LD_LIBRARY_PATH': prepended('LD_LIBRARY_PATH', [folder, *(folder / p for p in providers)]),
        'PYTHONPATH': prepended('PYTHONPATH', [HERE.parents[1], *AXENGINE_PATH]),
        **{f'NPU_SIMULATOR_{name.upper()}': str(value) for name, value in switches.items()},
    }


def read_report(path):
    return State.from_buffer_copy(path.read_bytes())


def attach(patch):
    """Give this process the simulator for as long as a `pytest.MonkeyPatch` lasts."""
    # axengine searches the variable, and then opens the soname, which is loaded already.
    patch.setenv('LD_LIBRARY_PATH', environment()['LD_LIBRARY_PATH'])
    patch.setattr(sys, 'path', [*AXENGINE_PATH, *sys.path])
    state = State.in_dll(ctypes.CDLL(str(Path(_build().name) / SONAME)), 'npu_state')
    state.reset()
    return state


def assert_close(logits, expected):
    """Allows for bfloat16 rounding between layers; a wrong mask or position is off by far more."""
    errors = np.linalg.norm(logits - expected, axis=-1) / np.linalg.norm(expected, axis=-1)
    assert errors.max() < 0.025, errors
