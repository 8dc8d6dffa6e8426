import pytest

from test.ros.colour_server import ColourServer
from test.ros.robot import start_robot


@pytest.fixture(scope='session')
def shared_server():
    with ColourServer() as server:
        yield server


@pytest.fixture
def server(shared_server):
    """The stand-in for a model, with no requests yet."""
    shared_server.requests.clear()
    shared_server.hung_up.clear()
    return shared_server


@pytest.fixture(scope='session')
def shared_robot(shared_server):
    """One node for the many tests that leave it as they found it."""
    cameras = {'cameras': ['front', 'rear'], 'camera.rear.topic': 'rear/image'}
    with start_robot({'model': shared_server.url, **cameras}) as robot:
        yield robot


@pytest.fixture
def robot(shared_robot):
    with shared_robot.cleanup:
        yield shared_robot
    # rclpy frees a publisher only when a spin lets go of it. Until then its topic keeps its type.
    shared_robot.pause(0.02)
