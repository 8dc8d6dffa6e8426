"""Cameras that send H.264 and H.265 over DDS."""

from array import array
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from sensor_msgs.msg import CompressedImage

from axvlm_ros import Status
from axvlm_ros.ros.camera_types import IMAGE_TYPES
from axvlm_ros.ros.subscription import FollowingSubscription
from test.frames.videos import CODECS, number_of, stream


@pytest.mark.parametrize('codec', CODECS)
def test_a_burst_of_packets_that_starts_between_key_frames_gives_the_newest(robot, server, codec):
    def message(number, data):
        packet = CompressedImage(format=codec, data=array('B', data))
        packet.header.stamp.sec = number
        return packet

    publisher = robot.node.create_publisher(CompressedImage, 'image', 100)
    robot.cleanup.callback(robot.node.destroy_publisher, publisher)
    robot.wait_for(publisher.get_subscription_count, 'a subscription')

    def is_waiting_for_a_key_frame():
        publisher.publish(message(*stream(codec)[3]))
        return 'Its video' in robot.probe().error

    robot.wait_for(is_waiting_for_a_key_frame, 'the earlier frames to go stale')
    for packet in stream(codec)[4:28]:
        publisher.publish(message(*packet))
    robot.wait_for(lambda: robot.probe().header.stamp.sec == 27, 'the last packet')
    answer = robot.ask()
    assert (answer.status, answer.header.stamp.sec) == (Status.OK, 27)
    assert number_of(server.requests[-1].pictures[0]) == 27


@pytest.mark.parametrize(
    ('message_type', 'package'),
    [
        ('foxglove_msgs/msg/CompressedVideo', 'foxglove-msgs'),
        ('ffmpeg_image_transport_msgs/msg/FFMPEGPacket', 'ffmpeg-image-transport-msgs'),
    ],
)
def test_a_type_whose_package_is_missing_names_that_package(message_type, package):
    node = Mock()  # A real publisher of the type would need the package too.
    node.get_publishers_info_by_topic.return_value = [SimpleNamespace(topic_type=message_type)]
    subscription = FollowingSubscription(node, 'video', IMAGE_TYPES, 'camera.front.topic')
    subscription.query_graph()
    assert f'sudo apt install ros-$ROS_DISTRO-{package}.' in subscription.absence
