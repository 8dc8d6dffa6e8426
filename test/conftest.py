import os
import signal
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.update(
    ROS_AUTOMATIC_DISCOVERY_RANGE='LOCALHOST',
    HF_HUB_DISABLE_TELEMETRY='1',
    ORT_DISABLE_TELEMETRY='1',
)

settings.register_profile('seeded', derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile('seeded')

SMALL_MODEL = 'HuggingFaceTB/SmolVLM-256M-Instruct'

# What `--fast` leaves out: files that import torch or ROS, or start a cluster; tests that use one
# of these fixtures; and tests marked `slow`.
SLOW_FILES = (
    'backends/axera/test_kv_cache.py',
    'backends/axera/test_package.py',
    'backends/onnx/test_*.py',
    'backends/server/test_llama_server.py',
    'backends/server/test_real_ollama.py',
    'console',
    'engine/test_sampler.py',
    'families/test_*.py',
    'replay/test_cluster.py',
    'finder/test_cpu.py',
    'finder/test_npu*.py',
    'finder/test_siglip_finder.py',
    'ros',
    'simulator/test_*.py',
)
SLOW_FIXTURES = {'small_vlm', 'real_finder', 'real_smolvlm', 'tiny_minicpm', 'test_data'}


class _NoSlowImports:
    """Not None in `sys.modules`: scipy takes any entry 'torch' there for the real one."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if name in ('torch', 'transformers', 'rclpy'):
            raise ModuleNotFoundError(f'--fast tests must not import {name}', name=name)


def pytest_addoption(parser):
    parser.addoption('--fast', action='store_true', help='only tests with no model, torch or ROS')


def pytest_configure(config):
    if config.getoption('fast'):  # A test that does need one fails, even where it is installed.
        sys.meta_path.insert(0, _NoSlowImports)
        os.environ['HF_HUB_CACHE'] = os.devnull
        os.environ['HF_HUB_OFFLINE'] = '1'


def pytest_ignore_collect(collection_path, config):
    is_slow = any(collection_path.match(f'test/{pattern}') for pattern in SLOW_FILES)
    return True if is_slow and config.getoption('fast') else None


def pytest_collection_modifyitems(config, items):
    def is_slow(item):
        return item.get_closest_marker('slow') or SLOW_FIXTURES.intersection(item.fixturenames)

    if config.getoption('fast'):
        config.hook.pytest_deselected(items=[item for item in items if is_slow(item)])
        items[:] = [item for item in items if not is_slow(item)]


@pytest.fixture
def ctrl_c_raises():
    """Python's own SIGINT handler, which a test run in a shell's background starts without."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture(scope='session')
def test_data():
    """The folder of real bags and photos, which is not part of the repository."""
    folder = os.environ.get('AXVLM_TEST_DATA')
    if not folder or not Path(folder).is_dir():
        pytest.skip('AXVLM_TEST_DATA names no folder of real bags and photos')
    return Path(folder)


@pytest.fixture(scope='session')
def small_vlm():
    """SmolVLM-256M with its real weights, on the CPU."""
    import axvlm_ros

    with axvlm_ros.load(SMALL_MODEL) as vlm:
        yield vlm


@pytest.fixture(scope='session')
def real_finder():
    """SigLIP 2 with its real weights, on the CPU."""
    from axvlm_ros.engine import Options
    from axvlm_ros.finder.siglip_finder import SiglipFinder

    with closing(SiglipFinder(Options())) as finder:
        yield finder
