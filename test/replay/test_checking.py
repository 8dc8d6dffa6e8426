import os
import runpy
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from axvlm_ros.dispatch import Settings
from axvlm_ros.engine import Answer
from axvlm_ros.errors import BadRequestError, ModelError
from axvlm_ros.replay import scene_at
from axvlm_ros.replay.bags.bag import Bag
from axvlm_ros.replay.bindings import bind_camera
from axvlm_ros.replay.checking import CheckRun
from axvlm_ros.replay.spec import read_spec
from test.pictures import CAT, COFFEE
from test.replay.commands import SPEC, axvlm, check_spot, verdicts, write_tour
from test.replay.recordings import drive, image, number_of, write_mcap

EXAMPLE = Path(__file__).parents[2] / 'examples/replay'


def run(spec, executor=None, **settings):
    settings = Settings(**settings)
    with ExitStack() as cleanup:
        [suite] = CheckRun([read_spec(spec, settings)], settings, cleanup).run(executor)
    return suite.outcomes


def test_the_example_passes(tmp_path, seen):
    folder = shutil.copytree(EXAMPLE, tmp_path / 'replay', ignore=shutil.ignore_patterns('*.mcap'))
    runpy.run_path(folder / 'record_tour.py', run_name='__main__')
    result = axvlm('test', folder / 'tour.yaml')
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, '4 passed, 0 failed')


def test_a_failure_shows_expected_got_probability_and_time(tmp_path, seen):
    spec = write_tour(tmp_path)
    spec.write_text(SPEC.replace('expect: yes', 'expect: no'))
    result = axvlm('test', spec, '--junit', tmp_path / 'out/junit.xml')
    assert result.exit_code == 1
    assert verdicts(tmp_path / 'out/junit.xml') == {'cat': False, 'no truck': True, 'coffee': True}
    assert f'FAIL cat\n     {spec}:3: Is there a cat?\n     expected no' in result.stdout
    assert 'at 0.000 s: got yes, P(no) = 0.0' in result.stdout
    assert [len(task.queries) for task in seen] == [2, 1]


def test_a_real_robots_bag_passes_and_fails(test_data, tmp_path, seen):
    check_spot(test_data, tmp_path)


def test_a_frame_is_encoded_once_and_sampling_repeats(tmp_path, seen):
    spec = write_tour(tmp_path)
    spec.write_text(SPEC.replace('at: 1', 'at: 0'))
    first, second = ([o.samples[0].answer for o in run(spec, temperature=2.0)] for _ in range(2))
    assert [(a.text, a.probabilities) for a in first] == [(a.text, a.probabilities) for a in second]
    assert first[2].usage.reused_tokens >= 64
    assert second[0].usage.reused_tokens == 0


def test_the_nodes_parameters_turn_the_frame(tmp_path, seen):
    spec = write_tour(tmp_path, [np.rot90(CAT), np.rot90(COFFEE)])
    params = tmp_path / 'robot.yaml'
    params.write_text('vlm:\n  ros__parameters:\n    camera: {front: {rotate: 90}}')
    assert axvlm('test', spec, '--params-file', params).exit_code == 0
    assert np.array_equal(seen[0].scene().pictures()[0], CAT)
    scene = scene_at(tmp_path / 'tour.mcap', Settings.read({'camera.front.rotate': 90}), None, 1)
    assert np.array_equal(scene.pictures()[0], COFFEE)


@pytest.mark.parametrize(
    ('topic', 'camera', 'expected'),
    [
        (None, None, ('/a', 'front', 0)),
        (None, 'rear', ('/b/compressed', 'rear', 180)),
        ('/b/compressed', None, ('/b/compressed', 'rear', 180)),
        ('/c', None, ('/c', '', 0)),
        ('/c', 'rear', ('/c', 'rear', 180)),
        (None, 'mast', 'no frames on /mast'),
        (None, 'side', 'front, rear, mast'),
    ],
)
def test_a_topic_is_matched_to_the_nodes_camera(topic, camera, expected, tmp_path):
    topics = {'camera.front.topic': 'a', 'camera.rear.topic': '/b', 'camera.mast.topic': '/mast'}
    cameras = {'cameras': ['front', 'rear', 'mast'], 'camera.rear.rotate': 180}
    settings = Settings.read(topics | cameras)
    frames = [(name, 0, image(CAT[:2, :2])) for name in ('/a', '/b/compressed', '/c')]
    with Bag(write_mcap(tmp_path / 'bag', frames)) as bag:
        if isinstance(expected, str):
            with pytest.raises(BadRequestError, match=expected):
                bind_camera(bag, settings, topic, camera)
        else:
            binding = bind_camera(bag, settings, topic, camera)
            assert (binding.topic, binding.camera, binding.rotate) == expected


def test_a_topic_that_stands_in_for_the_cameras_own_is_named(tmp_path, caplog):
    bag = write_mcap(tmp_path / 'bag', drive([0]))
    scene_at(bag, Settings(), None, 1)
    assert not caplog.text
    scene_at(bag, Settings.read({'camera.front.topic': '/front'}), None, 1)
    assert 'the bag has no /front; using /camera' in caplog.text


def is_early(tasks, settings):
    """Says yes of the first ten frames, to test the counting apart from any model."""
    for task in tasks:
        choice = 'yes' if number_of(task.frame) < 10 else 'no'
        yield [Answer(text=choice, choice=choice)]


@pytest.mark.parametrize(
    ('when', 'cut', 'passed', 'summary'),
    [
        ('from: 1, to: 5', False, True, '5 of 5'),
        ('from: 1, to: 6', False, False, '5 of 6'),
        ('from: 2, to: 6, min_share: 0.8', False, True, '4 of 5'),
        ('from: 2, to: 6, min_share: 0.81', False, False, '4 of 5'),
        ('every: 2, min_share: 0.5', False, True, '3 of 5'),
        ('from: 0, to: 9, min_share: 0.1', False, True, '6 of 10'),
        ('from: 0, to: 9, min_share: 0.1', True, False, '6 of 10'),
        ('from: 0, min_share: 0.1', True, False, '6 of 10'),
        ('from: 0, to: 19, min_share: 0.1', False, False, '6 of 20'),
        ('at: 99', False, False, ''),
    ],
)
def test_a_span_needs_its_share_and_a_whole_recording(when, cut, passed, summary, tmp_path):
    bag = write_mcap(tmp_path / 'bag', drive())
    os.truncate(bag, bag.stat().st_size * (8 if cut else 10) // 10)
    spec = tmp_path / 'spec.yaml'
    spec.write_text(f'bag: bag\nchecks: {{{when}, question: Early, expect: yes}}')
    [outcome] = run(spec, is_early)
    assert (outcome.passed, outcome.summary.partition(' times')[0]) == (passed, summary)
    assert ('cut short' in outcome.explanation(1)[-2]) is cut


def test_a_bad_frame_fails_its_check(tmp_path, seen):
    spec = write_tour(tmp_path)
    write_mcap(tmp_path / 'tour.mcap', [('/camera', 0, image(CAT[..., 0]))])
    result = axvlm('test', spec, '--html', tmp_path / 'report.html')
    assert (result.exit_code, result.stdout.count('Check the camera driver')) == (1, 3)


def test_a_model_that_fails_is_not_a_failed_check(tmp_path):
    def broken(tasks, settings):
        yield [Answer.failed(ModelError('The NPU is gone.'))]

    with pytest.raises(ModelError, match='NPU is gone'):
        run(write_tour(tmp_path), broken)


@pytest.mark.parametrize(
    ('old', 'new', 'words'),
    [
        ('tour.mcap', 'tuor.mcap', 'tour.yaml:1: There is no bag'),
        ('tour.mcap', '~nobody-here/tour.mcap', 'tour.yaml:1: There is no bag'),
        ('at: 1,', 'at: 1, topic: /rear,', 'tour.yaml:5: '),
    ],
)
def test_a_mistake_ends_with_status_2_before_any_model_loads(old, new, words, tmp_path):
    spec = write_tour(tmp_path)
    spec.write_text(SPEC.replace(old, new))
    command = [sys.executable, '-m', 'axvlm_ros.cli', 'test', spec, '--model', 'nowhere']
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, '')
    assert words in result.stderr
    assert 'Traceback' not in result.stderr
