"""`axvlm play` as its own process, received over DDS."""

import os
import sys
from contextlib import ExitStack
from itertools import pairwise
from unittest import mock

import numpy as np
import pytest
from PIL import Image as Pillow
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image

from axvlm_ros.frames import decode
from axvlm_ros.ros.tools.client import connect
from axvlm_ros.ros.tools.processes import isolate, running
from test.pictures import CAT
from test.replay.recordings import ROS1, START, drive, numbered, write_mcap, write_ros1


@pytest.fixture
def client():
    with mock.patch.dict(os.environ), connect(domain=isolate()) as client:
        yield client


@pytest.fixture
def play(client):
    with ExitStack() as cleanup:

        def play(*arguments):
            command = [sys.executable, '-m', 'axvlm_ros.cli', 'play', *map(str, arguments)]
            return cleanup.enter_context(running('The player', command)).process

        yield play


def subscribe(client, kind, topic):
    received = []
    client.node.create_subscription(kind, topic, received.append, 1000)
    return received


def test_a_ros1_bag_reaches_a_late_ros2_subscriber_whole(tmp_path, client, play):
    messages = [('/odd', -START / 1e9 + 1, None), *drive(range(4), ROS1)]  # The clock jumps.
    player = play(write_ros1(tmp_path / 'bag', messages), '--wait', '--rate', 4)
    client.wait_for(lambda: client.node.count_publishers('/camera'), 'the player')
    frames = subscribe(client, Image, '/camera')
    client.wait_for(lambda: len(frames) == 4 and player.poll() is not None, 'the end')
    assert player.returncode == 0
    assert all(np.array_equal(decode(frame), numbered(n)) for n, frame in enumerate(frames))
    assert (frames[0].header.frame_id, frames[0].header.stamp.nanosec) == ('optical', 5)


def test_the_clock_follows_the_bag_and_jumps_back_with_each_loop(tmp_path, client, play):
    clocks = subscribe(client, Clock, '/clock')
    play(write_mcap(tmp_path / 'bag', drive(range(4))), '--loop', '--clock', '--rate', 4)

    def seconds():
        return [each.clock.sec - START // 10**9 + each.clock.nanosec / 1e9 for each in clocks]

    client.wait_for(lambda: sum(b < a - 1 for a, b in pairwise(seconds())) >= 2, 'two loops')
    assert (min(seconds()) >= 0, max(seconds())) == (True, 1.75)


def test_a_picture_goes_to_image_until_it_is_stopped(tmp_path, client, play):
    Pillow.fromarray(CAT).save(tmp_path / 'cat.png')
    frames = subscribe(client, Image, 'image')
    player = play(tmp_path / 'cat.png', '--loop', '--hold', 0.2)
    client.wait_for(lambda: len(frames) >= 3, 'three frames')
    assert np.array_equal(decode(frames[-1]), CAT)
    player.terminate()
    assert player.wait(30) == 0


def test_a_bad_topic_name_is_a_clear_error(tmp_path, play, capfd):
    Pillow.fromarray(CAT).save(tmp_path / 'cat.png')
    assert play(tmp_path / 'cat.png', '--topic', 'front camera').wait(60) == 2
    assert 'Choose another with --topic' in capfd.readouterr().err
