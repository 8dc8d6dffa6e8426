"""When the node subscribes to CameraInfo, depth and TF, and how it follows their publishers."""

import math
from pathlib import Path

import pytest
from sensor_msgs.msg import CompressedImage

from axvlm_ros.ros.qos import LATCHED
from test.ros.rgbd import BEST_EFFORT, COLOUR_FINDER, RED_BOX, RED_BOX_CENTRE, RgbdCamera, xyz
from test.ros.robot import start_robot

ON_DEMAND = {'/camera_info', '/tf', '/tf_static'}


def subscribed(robot):
    """The node's topics that are none of its own."""
    robot.wait_until_discovered()
    topics = robot.node.get_subscriber_names_and_types_by_node('vlm', '/')
    return {topic for topic, _ in topics if not topic.startswith(('/vlm/', '/image'))}


def test_a_default_node_subscribes_to_nothing_more_and_has_no_finder_loaded(server):
    with start_robot({'model': server.url}) as robot:
        RgbdCamera(robot)
        assert robot.ask().ok
        assert subscribed(robot) == set()
        assert 'onnxruntime' not in Path(f'/proc/{robot.process.pid}/maps').read_text()


def test_the_first_find_has_its_bearing_and_viewpoint_and_the_node_lets_go_again(
    server, monkeypatch
):
    monkeypatch.setenv('RELEASE_AFTER', '3')
    with start_robot({'model': server.url}, module=COLOUR_FINDER) as robot:
        for info_qos, width in ((BEST_EFFORT, 320), (LATCHED, 160)):
            with robot.cleanup:
                picture = RED_BOX[:, :width]
                camera = RgbdCamera(robot, picture, info_qos=info_qos)
                robot.wait_for(lambda: not subscribed(robot), 'the node to unsubscribe')
                [sighting] = robot.find(things=['red box']).sightings
                assert subscribed(robot) == ON_DEMAND
                left = (width - 1) / 2 - RED_BOX_CENTRE[0]
                assert sighting.bearing == pytest.approx(math.atan(left / 300), abs=0.005)
                base = camera.base_at(sighting.header.stamp)
                assert sighting.viewpoint.position[:2] == pytest.approx(base[:2], abs=1e-3)
                assert (math.isnan(sighting.distance), sighting.position) == (True, None)
        status = robot.diagnostic('finder', 'camera.front.depth_topic')
        assert status.level == status.OK


def test_recall_subscribes_to_tf_from_the_start(server, tmp_path):
    parameters = {'model': server.url, 'recall.path': str(tmp_path / 'seen.db')}
    with start_robot(parameters, module=COLOUR_FINDER) as robot:
        assert subscribed(robot) == {'/tf', '/tf_static'}


def test_compressed_best_effort_depth_and_remapped_tf_with_overrides(server):
    parameters = {
        'model': server.url,
        'camera.front.depth_topic': 'depth',
        'qos_overrides./bot/tf.subscription.reliability': 'best_effort',
    }
    remaps = ('-r', '/tf:=/bot/tf', '-r', '/tf_static:=/bot/tf_static')
    with start_robot(parameters, *remaps, module=COLOUR_FINDER) as robot:
        assert subscribed(robot) == {'/depth', '/camera_info', '/bot/tf', '/bot/tf_static'}
        [tf] = robot.node.get_subscriptions_info_by_topic('/bot/tf')
        assert (tf.qos_profile.reliability.name, 'ignored' in robot.log) == ('BEST_EFFORT', False)
        camera = RgbdCamera(robot, depth=CompressedImage, tf='/bot/tf')
        robot.diagnostic('depth front', 'Receiving')
        [sighting] = robot.find(things=['red box']).sightings
        expected = camera.point_at(sighting.header.stamp, RED_BOX_CENTRE, 2.0)
        assert xyz(sighting.position) == pytest.approx(expected, abs=0.01)


def test_without_tf2_msgs_positions_stay_in_the_cameras_frame(server, monkeypatch):
    monkeypatch.setenv('WITHOUT_TF2_MSGS', '1')
    parameters = {'model': server.url, 'camera.front.depth_topic': 'depth'}
    with start_robot(parameters, module=COLOUR_FINDER) as robot:
        RgbdCamera(robot, info_qos=LATCHED)
        [sighting] = robot.find(things=['red box']).sightings
        assert (sighting.position.frame_id, sighting.viewpoint) == ('optical', None)
        status = robot.diagnostic('finder', 'tf2_msgs does not import')
        assert status.level == status.WARN


@pytest.mark.parametrize('name', ['camera.front.info_topic', 'camera.front.depth_topic'])
def test_a_bad_topic_is_refused_at_start(server, name):
    with start_robot({'model': server.url, name: 'no spaces'}, ready=False) as robot:
        assert robot.process.wait(60) == 2
        assert f"'{name}' is 'no spaces', which is no topic name" in robot.log
