"""`axvlm test --live` starts a real node, and feeds it over DDS."""

import os
from functools import partial
from unittest import mock

import cv2
import numpy as np
import pytest

from axvlm_ros.errors import ModelError
from axvlm_ros.replay.search import encoder
from axvlm_ros.ros.tools import live
from test.finder.fakes import ColourFinder
from test.pictures import BLUE, GREEN, RED, plain
from test.replay.commands import axvlm, verdicts, write_tour
from test.replay.patches import film, patch
from test.replay.recordings import ROS2, image, write_mcap

SPEC = """\
bag: bag
checks:
  - {name: span, from: 0, to: 3, question: "Is it red?", expect: yes}
  - {name: text, at: 0, camera: rear, contains: green, not_contains: all, max_tokens: 3}
  - {name: choice, at: 0, camera: rear, question: "Which?", choices: [red, green], expect: green}
  - {name: watch, watch: red, from: 0, to: 0.9, expect: yes}
"""
FINDS = """\
bag: bag
checks:
  - {at: 0, find: red}
  - {at: 0, find: red, min_score: 0.9, expect: no}
  - {from: 0, to: 3, find: red, expect: no}
  - {name: place, at: 1, find: red, near: [0, 0, 0], expect: no}
"""
PARAMETERS = """\
vlm:
  ros__parameters:
    cameras: [front, rear]
    camera.front.topic: /a
    camera.rear: {topic: /b, rotate: 180}
    autostart: false
    watches: [red]
    watch.red.question: Is it red?
"""


@pytest.fixture(autouse=True)
def own_environment():
    with mock.patch.dict(os.environ):
        yield


def run_offline_and_live(server, *arguments):
    """Both runs must print the same, and send the model the same. Returns what they print."""
    printed, sent = [], []
    for options in ((), ('--live',)):
        server.requests.clear()
        printed.append(axvlm('test', *arguments, *options, model=server.url).stdout)
        sent.append([(each.texts, hash(each.pictures[0].tobytes())) for each in server.requests])
    assert sorted(sent[0]) == sorted(sent[1]) != []
    assert printed[0] == printed[1]
    return printed[0]


def test_a_node_says_what_the_offline_test_says(server, tmp_path):
    """Every frame has the same header stamp, and each differs from the last in its answer."""
    pictures = [plain(RED), plain(BLUE), plain(RED)[..., 0], plain(RED)]
    jpeg = cv2.imencode('.jpg', np.vstack([plain(RED), plain(GREEN)])[..., ::-1])[1].ravel()
    rear = ROS2.types['sensor_msgs/msg/CompressedImage'](image(plain(RED)).header, 'jpeg', jpeg)
    frames = [('/a', seconds, image(picture)) for seconds, picture in enumerate(pictures)]
    write_mcap(tmp_path / 'bag', [*frames, ('/b', 0, rear)])
    spec, parameters, junit = (tmp_path / name for name in ('spec.yaml', 'vlm.yaml', 'junit.xml'))
    spec.write_text(SPEC)
    parameters.write_text(PARAMETERS)
    printed = run_offline_and_live(server, spec, '--params-file', parameters, '--junit', junit)
    assert '2 of 4 times held' in printed
    assert verdicts(junit) == {'span': False, 'text': True, 'choice': True, 'watch': True}


def test_a_real_robots_bag_reaches_the_model_unchanged(server, test_data, tmp_path):
    spec, check = tmp_path / 'spot.yaml', '{from: 0, to: 1.4, every: 0.7, contains: It is}'
    spec.write_text(f'bag: {test_data / "ctu_spot/raw.bag"}\nchecks: [{check}]')
    assert '1 passed, 0 failed' in run_offline_and_live(server, spec)


def test_a_model_that_does_not_load_ends_the_test(tmp_path):
    with pytest.raises(ModelError, match='did not load'):
        axvlm('test', write_tour(tmp_path), '--live', model='nowhere')


def test_a_node_finds_what_the_offline_test_finds_and_passes_no_place(
    server, tmp_path, monkeypatch
):
    """The thing comes and goes, so a find in the frame before would give another verdict."""
    monkeypatch.setenv('AXVLM_CACHE', str(tmp_path / 'cache'))
    monkeypatch.setattr(encoder, 'create_finder', lambda **_: ColourFinder())
    node = partial(live.running_node, module='test.ros.node_with_colour_finder')
    monkeypatch.setattr(live, 'running_node', node)
    write_mcap(tmp_path / 'bag', film([patch('red'), patch(), patch('red', 30), patch() * 0]))
    spec, parameters, memory = (tmp_path / name for name in ('spec.yaml', 'vlm.yaml', 'recall.db'))
    spec.write_text(FINDS)
    parameters.write_text(
        f'vlm: {{ros__parameters: {{camera.front.rotate: 90, recall.path: {memory}}}}}'
    )
    offline, online = (
        axvlm('test', spec, '--params-file', parameters, *options, model=server.url).stdout
        for options in ((), ('--live',))
    )
    shared, _, place = online.partition('FAIL place')
    assert 'at 2.000 s: found red 0.81: 30x30 at (14, 28)' in shared
    assert shared.count('PASS') == 2
    assert offline.replace('camera.front', 'camera.bag0').startswith(shared)
    assert "cannot check 'near'" in place
    assert (server.requests, memory.exists()) == ([], False)
