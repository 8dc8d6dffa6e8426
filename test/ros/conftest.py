import pytest

from test.conftest import SMALL_MODEL
from test.ros.robot import start_robot


@pytest.fixture(scope='session')
def shared_robot():
    """One node for the many tests that leave it as they found it."""
    parameters = {
        'model': SMALL_MODEL,
        'cameras': ['front', 'rear'],
        'camera.rear.topic': 'rear/image',
        'max_tokens': 24,
    }
    with start_robot(parameters) as robot:
        yield robot


@pytest.fixture
def robot(shared_robot):
    with shared_robot.tidy:
        yield shared_robot
