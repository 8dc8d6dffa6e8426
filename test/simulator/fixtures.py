"""Fixtures for tests on the simulator."""

from functools import cache
from importlib import import_module

import pytest

from test.simulator.npu import CLEAN, attach


@pytest.fixture
def npu(monkeypatch):
    """The simulator's `State`. The test fails if it leaks or misuses anything."""
    state = attach(monkeypatch)
    compute = import_module('test.simulator.compute')
    state.runs, state.before_run = compute.runs, compute.before_run
    yield state
    leaks = state.leaks
    state.buffers = state.models = 0
    state.runs.clear()
    state.before_run.clear()
    assert leaks == CLEAN


@pytest.fixture(scope='session')
def tiny_minicpm(tmp_path_factory):
    """Its `reference`, and `package(**build)`, which gives a folder in the vendor's layout."""
    from test.families import tiny_minicpmv
    from test.simulator import packages

    class TinyMinicpm:
        checkpoint = tmp_path_factory.mktemp('minicpmv')
        reference = tiny_minicpmv.write(checkpoint, square=True)

        @classmethod
        @cache
        def package(cls, **build):
            folder = tmp_path_factory.mktemp('package')
            return packages.minicpmv(folder, cls.checkpoint, packages.Build(**build))

    return TinyMinicpm


@pytest.fixture(scope='session')
def real_smolvlm(tmp_path_factory):
    """SmolVLM-256M with its real weights, in the vendor's layout."""
    from axvlm_ros.loading import find_folder
    from test.conftest import SMALL_MODEL
    from test.simulator import packages

    return packages.smolvlm_256m(tmp_path_factory.mktemp('smolvlm'), find_folder(SMALL_MODEL))
