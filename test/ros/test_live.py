"""`axvlm test --live` starts a real node, and feeds it over DDS."""

import os
from contextlib import ExitStack
from functools import partial
from unittest import mock

import cv2
import numpy as np
import pytest

from axvlm_ros.dispatch import Settings
from axvlm_ros.errors import ModelError
from axvlm_ros.replay.checking import CheckRun
from axvlm_ros.replay.looks import answer_here
from axvlm_ros.replay.spec import read_spec
from axvlm_ros.ros.tools.live import answer_live
from test.conftest import SMALL_MODEL
from test.pictures import CAT, COFFEE
from test.replay.commands import axvlm, check_spot, write_tour
from test.replay.recordings import ROS2, image, write_mcap

SPEC = """\
bag: bag
checks:
  - {from: 0, to: 3, question: "Is there a cat?", expect: yes}
  - {at: 0, camera: rear, question: "What is in front of me?", contains: cup, max_tokens: 8}
  - {at: 0, camera: rear, question: "What is it?", choices: [cup, cat], expect: cup}
"""


@pytest.fixture(autouse=True)
def own_environment():
    with mock.patch.dict(os.environ):
        yield


def test_a_node_says_what_the_offline_test_says(tmp_path):
    """Every frame has the same header stamp, and each differs from the last in its answer."""
    pictures = [CAT, COFFEE, CAT[..., 0], CAT]
    jpeg = cv2.imencode('.jpg', COFFEE[::-1, ::-1, ::-1])[1].ravel()
    rear = ROS2.types['sensor_msgs/msg/CompressedImage'](image(CAT).header, 'jpeg', jpeg)
    frames = [('/a', seconds, image(picture)) for seconds, picture in enumerate(pictures)]
    write_mcap(tmp_path / 'bag', [*frames, ('/b', 0, rear)])
    (tmp_path / 'spec.yaml').write_text(SPEC)
    settings = Settings.read(
        {
            'model': SMALL_MODEL,
            'cameras': ['front', 'rear'],
            'camera.front.topic': '/a',
            'camera.rear.topic': '/b',
            'camera.rear.rotate': 180,
            'autostart': False,
            'watches': ['door'],
            'watch.door.question': 'Is the door open?',
        }
    )

    def answers(live):
        with ExitStack() as cleanup:
            run = CheckRun([read_spec(tmp_path / 'spec.yaml', settings)], settings, cleanup)
            [suite] = run.run(partial(answer_live, run.views) if live else answer_here)
        return [sample.answer for outcome in suite.outcomes for sample in outcome.samples]

    live = answers(live=True)
    assert [answer.text for answer in live[:4]] == ['yes', 'no', '', 'yes']
    for said, expected in zip(live, answers(live=False), strict=True):
        for field in ('text', 'status', 'error', 'header', 'camera'):
            assert getattr(said, field) == getattr(expected, field)
        assert np.allclose(said.probabilities, expected.probabilities, atol=0.05)


def test_a_real_robots_bag_passes_and_fails(test_data, tmp_path):
    check_spot(test_data, tmp_path, '--live')


def test_a_model_that_does_not_load_ends_the_test(tmp_path):
    with pytest.raises(ModelError, match='did not load'):
        axvlm('test', write_tour(tmp_path), '--live', model='nowhere')
