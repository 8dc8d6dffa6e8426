"""Real cameras and what goes wrong with them."""

import signal
from array import array

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import Image, RegionOfInterest

from axvlm_ros import Status
from test.pictures import BLUE, CAT, GREEN, RED, plain, square
from test.ros.robot import QUICK, image, jpeg, start_robot

COLOUR = {'question': 'What color is the square?', 'choices': ['green', 'blue', 'red']}


def send(robot, camera, message):
    """Publish a message of the test's own making, and return once the node has it."""
    message.header.frame_id = f'sent{id(message)}'
    camera.message = message
    robot.poll(lambda: robot.peek().header.frame_id == message.header.frame_id, 'the message')


def test_cameras_of_either_reliability_and_type_come_and_go_with_no_setting(robot):
    for colour, name, reliable, compressed in (
        (RED, 'red', False, False),
        (BLUE, 'blue', True, True),
        (GREEN, 'green', False, True),
        (RED, 'red', True, False),
    ):
        camera = robot.camera(reliable=reliable, compressed=compressed).show(square(colour))
        assert robot.ask(**COLOUR).text == name
        camera.close()


def test_the_subscription_is_reliable_while_every_publisher_is(robot):
    def reliability():
        subscriptions = robot.node.get_subscriptions_info_by_topic('/image')
        return [each.qos_profile.reliability.name for each in subscriptions]

    robot.camera().show(np.zeros((1080, 1920, 3), np.uint8))
    robot.wait_for(lambda: reliability() == ['RELIABLE'], 'a reliable subscription')
    second = robot.camera(reliable=False)
    robot.wait_for(lambda: reliability() == ['BEST_EFFORT'], 'a best-effort subscription')
    second.close()
    robot.wait_for(lambda: reliability() == ['RELIABLE'], 'a reliable subscription again')
    robot.override('camera.front.reliability', 'best_effort', 'auto')
    robot.wait_for(lambda: reliability() == ['BEST_EFFORT'], 'the override')


def test_a_silent_camera_is_stale_until_it_comes_back(robot):
    camera = robot.camera().show(square(RED))
    robot.override('max_frame_age', 0.5, 2.0)
    camera.stop()
    robot.wait_for_status(Status.STALE_FRAME)
    answer = robot.ask()
    assert (answer.status, answer.text) == (Status.STALE_FRAME, '')
    assert "Camera 'front' (/image) last sent a frame" in answer.error
    assert 'max_frame_age is 0.5 s' in answer.error
    assert robot.diagnosis('camera front', 'last sent').level == DiagnosticStatus.ERROR
    camera.show(square(BLUE))
    assert robot.ask(**COLOUR).text == 'blue'


def test_a_header_from_long_ago_is_fresh_and_comes_back_untouched(robot):
    message = image(square(RED))
    message.header.stamp = Time(sec=1234, nanosec=5678)
    send(robot, robot.camera(), message)
    answer = robot.ask(**COLOUR)
    assert answer.ok
    assert (answer.header.stamp.sec, answer.header.stamp.nanosec) == (1234, 5678)


@pytest.mark.parametrize(
    ('encoding', 'step', 'data'),
    [
        ('yuv422_yuy2', 128, [81, 90, 81, 240] * 32 * 48),
        ('yuv422', 128, [90, 81, 240, 81] * 32 * 48),
        ('nv12', 64, [81] * 64 * 48 + [90, 240] * 32 * 24),
        ('bayer_rggb8', 64, ([254, 0] * 32 + [0, 0] * 32) * 24),
        ('bgr8', 200, ([0, 0, 254] * 64 + [255] * 8) * 48),
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)
def test_red_stays_red(robot, encoding, step, data):
    message = Image(width=64, height=48, encoding=encoding, step=step, data=array('B', data))
    send(robot, robot.camera(), message)
    assert robot.ask(max_tokens=1).ok
    # The last prompt is reused whole only if its pixels are the very same.
    usage = robot.ask(images=[image(plain((254, 0, 0)))], max_tokens=1).usage
    assert usage.reused_tokens == usage.prompt_tokens - 1


def test_short_data_is_a_bad_frame_and_the_node_lives_on(robot):
    camera = robot.camera()
    send(robot, camera, Image(width=640, height=480, encoding='rgb8', step=1920, data=[0] * 30))
    answer = robot.ask()
    assert answer.status is Status.BAD_FRAME
    assert '30' in answer.error
    assert robot.diagnosis('camera front', '30').level == DiagnosticStatus.ERROR
    camera.show(square(RED))
    assert robot.ask(max_tokens=1).ok


def test_a_depth_topic_is_named_as_such_beside_the_colour_topics(robot):
    robot.camera('/color/image_raw')
    depth = Image(width=2, height=2, encoding='16UC1', step=4, data=[0] * 8)
    send(robot, robot.camera(), depth)
    assert 'depth' in robot.ask().error
    assert 'depth' in robot.diagnosis('camera front', '/color/image_raw').message


def test_an_unknown_encoding_shows_in_diagnostics(robot):
    send(robot, robot.camera(), Image(width=2, height=2, encoding='h264', step=2, data=[0] * 4))
    assert robot.ask().status is Status.BAD_FRAME
    assert robot.diagnosis('camera front', 'h264').level == DiagnosticStatus.ERROR


def test_a_driver_that_discards_colour_gets_a_warning(robot):
    message = jpeg(square(RED)[..., 0])
    message.format = 'yuv422_yuy2; jpeg compressed mono8'
    send(robot, robot.camera(compressed=True), message)
    assert robot.diagnosis('camera front', 'discarded colour').level == DiagnosticStatus.WARN


def test_frames_lost_on_best_effort_show_in_diagnostics(robot):
    camera = robot.camera(reliable=False).show(square(RED))
    flood = image(np.zeros((250, 250, 3), np.uint8))
    heard = robot.listen(DiagnosticArray, '/diagnostics')
    robot.process.send_signal(signal.SIGSTOP)  # Its buffers overflow while it stands still.
    try:
        for _ in range(1000):
            camera.publisher.publish(flood)
    finally:
        robot.process.send_signal(signal.SIGCONT)
    messages = lambda: [status.message for array in heard for status in array.status]  # noqa: E731
    robot.wait_for(lambda: any(' lost ' in m and 'fastdds' in m for m in messages()), 'a warning')


def test_two_cameras_share_a_compressed_topic_that_is_remapped_just_once():
    remaps = ('-r', 'image:=/left', '-r', '/left:=/right')
    with start_robot({**QUICK, 'cameras': ['a', 'b']}, *remaps) as robot:
        robot.camera('/left', compressed=True, reliable=False).show(CAT)
        robot.poll(lambda: robot.ask(camera='b', max_tokens=1).ok, 'the second camera')


def test_a_topic_with_no_publisher_lists_those_that_have_one(robot):
    robot.camera('/usb_cam/image_raw')
    assert 'Nothing publishes it' in robot.diagnosis('camera rear', '/usb_cam/image_raw').message


def test_each_camera_has_its_own_frames_and_an_unknown_one_lists_them(robot):
    robot.camera().show(square(RED))
    robot.camera('rear/image', name='rear', compressed=True).show(square(BLUE))
    assert robot.ask(**COLOUR).text == 'red'
    assert robot.ask(camera='rear', **COLOUR).text == 'blue'
    answer = robot.ask(camera='back')
    assert answer.status is Status.BAD_REQUEST
    assert 'front, rear' in answer.error


def test_roi_is_cut_before_the_frame_is_turned_clockwise(robot):
    robot.override('camera.front.rotate', 90, 0)
    robot.camera().show(CAT)
    roi = RegionOfInterest(x_offset=100, y_offset=20, width=200, height=250)
    by_hand = image(CAT[20:270, 100:300].transpose(1, 0, 2)[:, ::-1])
    assert robot.ask(roi=roi, max_tokens=1).usage.encode_time > 0
    # The encoding is keyed on the pixels, so it is reused only if they are the very same.
    assert robot.ask(images=[by_hand], max_tokens=1).usage.encode_time == 0


def test_stamp_and_frame_count_pick_from_the_history(robot):
    robot.override('max_frame_age', 60, 2.0)
    camera = robot.camera().show(square(GREEN))
    camera.stop()
    for second, colour in ((100, RED), (200, BLUE), (300, GREEN)):
        camera.publisher.publish(image(square(colour), sec=second))
    robot.poll(lambda: robot.peek().header.stamp.sec == 300, 'the last frame')
    answer = robot.ask(stamp=Time(sec=190), **COLOUR)
    assert (answer.text, answer.header.stamp.sec) == ('blue', 200)

    robot.ask(frame_count=3, max_tokens=1)
    in_order = [image(square(colour)) for colour in (RED, BLUE, GREEN)]
    usage = robot.ask(images=in_order, max_tokens=1).usage
    assert usage.reused_tokens == usage.prompt_tokens - 1


def test_a_conversation_stays_with_its_frame(robot):
    camera = robot.camera().show(square(RED))
    first = robot.ask(conversation='a', max_tokens=4)
    camera.show(square(BLUE))
    second = robot.ask(conversation='a', **COLOUR)
    assert (second.text, second.header) == ('red', first.header)
    assert second.usage.prompt_tokens > robot.ask(**COLOUR).usage.prompt_tokens
    assert robot.ask(conversation='b', **COLOUR).text == 'blue'
