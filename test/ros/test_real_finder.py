"""The node with the finder's real weights: only what no stand-in can show."""

import math
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from PIL import Image
from sensor_msgs.msg import CompressedImage
from skimage import data
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage

from axvlm_ros.engine import Cancel
from test.conftest import SMALL_MODEL
from test.pictures import CAT
from test.ros.rgbd import RgbdCamera, transform, xyz
from test.ros.robot import start_robot

# Model-labelled, from the corridor's thumbnails.
CORRIDOR = {
    'fire extinguisher': {3, 4, 20, 34, 42, 43, 60, 72, 73, 82, 83},
    'blue barrel': {23, 24, 63, 64, 65},
    'drinking fountain': {26, 66},
}


@pytest.fixture(scope='module', autouse=True)
def converted(real_finder):
    """The first download and conversion must not count against a request's timeout."""
    real_finder.vector_space(Cancel())


def cat_before_a_wall():
    """The photo, its depth, and the cat's middle. At 1.2 m, the cat is 0.4 m wide."""
    picture = np.dstack([data.brick()[:240, :320]] * 3)
    metres = np.full((240, 320), 4.0)
    picture[120:210, 190:290] = Image.fromarray(CAT[:, 50:383]).resize((100, 90))
    metres[120:210, 190:290] = 1.2
    return picture, metres, (240, 165)


def test_a_photo_with_depth_and_tf_gives_the_right_point_of_the_map():
    picture, metres, middle = cat_before_a_wall()
    with start_robot({'model': SMALL_MODEL, 'camera.front.depth_topic': 'depth'}) as robot:
        camera = RgbdCamera(robot, picture, metres)
        descriptions = robot.subscribe(String, 'description')
        robot.diagnostic('depth front', 'Receiving')
        named, anything = robot.find(things=['cat', 'bicycle']), robot.find(timeout=300.0)
        robot.wait_for(lambda: descriptions, 'the description')
    print(named.summary, anything.summary)
    assert [each.label for each in named.sightings] == ['cat'], named
    assert descriptions[0].data == anything.summary

    def error(sighting):
        assert sighting.position.frame_id == 'map'
        expected = camera.point_at(sighting.header.stamp, middle, 1.2)
        return math.dist(xyz(sighting.position), expected)

    assert error(named.sightings[0]) < 0.1
    assert min(map(error, anything.sightings)) < 0.2, anything  # Whatever the model calls it.


def test_after_a_restart_the_node_recalls_the_corridor(server, test_data, tmp_path):
    parameters = {
        'model': server.url,
        'recall.path': str(path := tmp_path / 'seen.db'),
        'recall.period': 0.01,
    }
    with start_robot(parameters) as robot:
        play(robot, sorted((test_data / 'corridor').glob('*.jpg')), path)
    with start_robot(parameters) as robot:
        for thing, frames in CORRIDOR.items():
            findings = robot.recall(thing=thing)
            print(findings.summary, [(s.header.stamp.sec, s.score) for s in findings.sightings])
            best = findings.sightings[0]
            assert best.header.stamp.sec in frames, findings
            assert best.viewpoint.position == pytest.approx((best.header.stamp.sec, 0, 0))
        elephant = robot.recall(thing='elephant')
    assert (elephant.ok, elephant.sightings) == (True, ())


def play(robot, files, path):
    """Frame N is stamped N s, and taken N m down the corridor. Each waits until it is saved."""
    frames = robot.camera(compressed=True).publisher
    tf = robot.node.create_publisher(TFMessage, '/tf', 100)
    robot.diagnostic('recall', 'Recording')
    robot.wait_for(lambda: frames.get_subscription_count() and tf.get_subscription_count(), 'DDS')
    with closing(sqlite3.connect(f'file:{path}?mode=ro', uri=True)) as database:

        def newest():
            return database.execute('SELECT max(stamp_sec) FROM frames').fetchall()[0][0]

        for number, file in enumerate(files, 1):
            base = transform('map', 'base_link', (number, 0, 0), (0, 0, 0, 1), number * 10**9)
            header = Header(stamp=base.header.stamp, frame_id='optical')
            tf.publish(TFMessage(transforms=[base]))
            frames.publish(CompressedImage(header=header, format='jpeg', data=file.read_bytes()))
            robot.wait_for(lambda number=number: newest() == number, f'frame {number} to be saved')
