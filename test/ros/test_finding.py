"""`~/find` and `~/recall` over DDS, with a finder that has no model."""

import math
import signal
import subprocess
import sys
from io import BytesIO

import numpy as np
import pytest
from axvlm_interfaces.srv import Ask, Find
from geometry_msgs.msg import PoseStamped
from PIL import Image
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import String
from visualization_msgs.msg import Marker, MarkerArray

from axvlm_ros import Status
from axvlm_ros.engine import Region, Roi
from axvlm_ros.ros.qos import LATCHED
from test.pictures import BLUE, plain
from test.ros import colour_server
from test.ros.rgbd import COLOUR_FINDER, RED_BOX, RED_BOX_CENTRE, RgbdCamera, xyz
from test.ros.robot import start_robot
from test.ros.test_examples import running

BOX = Roi(40, 100, 61, 61)


@pytest.fixture(scope='module')
def rgbd_robot(shared_server, tmp_path_factory):
    parameters = {
        'model': shared_server.url,
        'camera.front.depth_topic': 'depth',
        'recall.path': str(tmp_path_factory.mktemp('recall') / 'seen.db'),
        'recall.period': 0.2,
    }
    with start_robot(parameters, module=COLOUR_FINDER) as robot:
        camera = RgbdCamera(robot)
        robot.diagnostic('depth front', 'Receiving')
        yield robot, camera


@pytest.fixture
def robot(rgbd_robot):
    return rgbd_robot[0]


@pytest.fixture
def camera(rgbd_robot):
    robot, camera = rgbd_robot
    camera.picture = RED_BOX
    robot.wait_for(lambda: is_placed(robot.find(things=['red box'])), 'the box')
    return camera


def is_placed(findings):
    """A stall of this test's process leaves frames without their depth and transforms."""
    return any(s.position and s.viewpoint for s in findings.sightings)


def test_a_find_gives_the_point_of_the_map_at_the_frames_own_stamp(robot, camera):
    findings = robot.find(things=['red box', 'blue box'])
    assert findings.summary == 'A red box 2.1 m away on the left; no blue box found.'
    [sighting] = findings.sightings
    stamp = sighting.header.stamp
    assert (sighting.label, sighting.camera, sighting.roi) == ('red box', 'front', BOX)
    assert (sighting.header.frame_id, sighting.position.frame_id) == ('optical', 'map')
    expected = camera.point_at(stamp, RED_BOX_CENTRE, 2.0)
    assert xyz(sighting.position) == pytest.approx(expected, abs=0.01)
    assert sighting.bearing == pytest.approx(math.atan(89.5 / 300), abs=0.005)
    assert sighting.viewpoint.position[:2] == pytest.approx(camera.base_at(stamp)[:2], abs=1e-3)
    assert 0 <= sighting.seen - (stamp.sec + stamp.nanosec / 1e9) + 0.01 < 2.0


def test_an_unknown_target_frame_leaves_the_cameras_frame_and_a_warning(robot, camera):
    request = Find.Request(things=['red box'], target_frame='mapp')
    [sighting] = robot.call(robot.client(Find, 'find'), request).sightings
    assert sighting.position.header == sighting.header
    assert sighting.position.point.z == pytest.approx(2.0, abs=0.01)
    assert sighting.viewpoint.header.frame_id == ''
    assert math.isnan(sighting.viewpoint.pose.position.x)
    status = robot.diagnostic('finder', "Did you mean 'map'?")
    assert status.level == status.WARN


def test_markers_are_latched_and_the_next_find_clears_them(robot, camera):
    [sighting] = robot.find(things=['red box']).sightings
    arrays = robot.subscribe(MarkerArray, 'markers', LATCHED)
    robot.wait_for(lambda: arrays, 'the markers')
    clear, shape, text = arrays[0].markers
    assert clear.action == Marker.DELETEALL
    assert (shape.type, text.type, text.text) == (Marker.SPHERE, Marker.TEXT_VIEW_FACING, 'red box')
    assert (shape.header.frame_id, xyz(shape.pose.position)) == ('map', xyz(sighting.position))
    assert not robot.find(things=['blue box']).sightings
    robot.wait_for(lambda: len(arrays) == 2, 'the next markers')
    assert arrays[1].markers == [clear]


def test_a_find_of_anything_is_described_and_drawn(robot, camera, monkeypatch):
    monkeypatch.setattr(colour_server, 'description_of', lambda colour: f'A {colour} box.')
    descriptions = robot.subscribe(String, 'description')
    annotated = robot.subscribe(CompressedImage, 'annotated/compressed')
    findings = robot.find()
    assert [each.roi for each in findings.sightings] == [BOX]
    robot.wait_for(lambda: descriptions and annotated, 'the description and the picture')
    assert descriptions[0].data == findings.summary
    assert annotated[0].header.stamp.nanosec == findings.sightings[0].header.stamp.nanosec
    picture = np.asarray(Image.open(BytesIO(bytes(annotated[0].data))))
    assert picture[160, 70].tolist() == pytest.approx((255, 214, 10), abs=70)


def test_locate_works_through_a_server(robot, camera, server):
    answer = robot.ask(question='Where is the red box?', locate=True)
    assert (answer.regions, server.requests) == ((Region('red box', BOX),), [])


def test_bad_requests_are_refused_and_the_node_lives_on(robot, camera):
    for findings in (
        robot.find(things=['']),
        robot.find(things=['box'], camera='rear'),
        robot.find(things=['box'], timeout=math.nan),
        robot.recall(),
        robot.recall(thing='box', count=255),
    ):
        assert (findings.status, bool(findings.error)) == (Status.BAD_REQUEST, True)
    assert robot.find(things=['red box']).sightings


def test_a_recall_has_the_viewpoint_and_a_thumbnail(robot, camera):
    robot.wait_for(lambda: robot.recall(thing='red box', within=0.5).sightings, 'a recording')
    [sighting] = robot.recall(thing='red box', count=1, newest_first=True).sightings
    base = camera.base_at(sighting.header.stamp)
    assert sighting.viewpoint.position[:2] == pytest.approx(base[:2], abs=1e-3)
    assert Image.open(BytesIO(sighting.thumbnail)).format == 'JPEG'
    assert robot.diagnostic('recall', 'Recording.')


def tree(robot, thing):
    """What the example prints, and the goals that it publishes."""
    goals = robot.subscribe(PoseStamped, '/goal_pose')
    with running(robot, 'find_and_go.py', '--ros-args', '-p', f'thing:={thing}') as finish:
        output, log = finish()
    if output != 'stay':
        robot.wait_for(lambda: goals, 'the goal')
    return output, log, goals


def test_the_tree_stops_short_of_the_thing_and_faces_it(robot, camera):
    _, _, [goal] = tree(robot, 'red box')
    thing = camera.point_at(goal.header.stamp, RED_BOX_CENTRE, 2.0)
    at, turn = goal.pose.position, goal.pose.orientation
    yaw = 2 * math.atan2(turn.z, turn.w)
    ahead = at.x + 0.8 * math.cos(yaw), at.y + 0.8 * math.sin(yaw)
    assert (goal.header.frame_id, at.z) == ('map', 0)
    assert ahead == pytest.approx(thing[:2], abs=0.02)
    base = camera.base_at(goal.header.stamp)[:2]
    assert math.dist(base, xyz(at)[:2]) == pytest.approx(math.dist(base, thing[:2]) - 0.8, abs=0.02)


def test_the_tree_goes_back_to_where_it_saw_the_thing_or_else_stays(robot, camera):
    robot.wait_for(lambda: robot.recall(thing='red box', within=0.5).sightings, 'a recording')
    camera.picture = plain(BLUE, 320, 240)
    robot.wait_for(lambda: not robot.find(things=['red box']).sightings, 'the box to go')
    _, log, [goal] = tree(robot, 'red box')
    assert 'No red box found' in log
    base = camera.base_at(goal.header.stamp)
    assert xyz(goal.pose.position)[:2] == pytest.approx(base[:2], abs=1e-3)
    output, _, goals = tree(robot, 'green box')
    assert (output, goals) == ('stay', [])


def test_a_signal_answers_the_finds_that_are_waiting(server):
    with start_robot({'model': server.url}, module=COLOUR_FINDER) as robot:
        robot.camera().show(RED_BOX)
        client = robot.client(Find, 'find')
        robot.client(Ask, 'ask').call_async(Ask.Request(question=colour_server.ENDLESS_QUESTION))
        robot.wait_for(lambda: server.requests, 'the model to be busy')
        replies = [client.call_async(Find.Request(things=['red box'])) for _ in range(3)]
        robot.diagnostic('queue', '3 waiting')
        robot.expects_exit = True
        robot.process.send_signal(signal.SIGINT)
        robot.wait_for(lambda: all(reply.done() for reply in replies), 'the replies')
        assert [reply.result().status for reply in replies] == [Status.CANCELED] * 3
        assert robot.process.wait(30) == 0


@pytest.mark.parametrize('module', ['axvlm_ros.ros.main', 'axvlm_ros.ros.tools.wait'])
def test_interfaces_from_before_an_upgrade_give_the_remedy(module):
    script = (
        'import sys, axvlm_interfaces.msg as msg, axvlm_interfaces.srv as srv\n'
        'del msg.Evidence, msg.Sighting, srv.Find, srv.Recall\n'
        f'from {module} import main\n'
        'sys.exit(main())'
    )
    result = subprocess.run([sys.executable, '-c', script], capture_output=True, text=True)
    assert result.returncode
    assert 'pip install ./interfaces' in result.stderr
    assert 'Traceback' not in result.stderr
