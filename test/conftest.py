import os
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
