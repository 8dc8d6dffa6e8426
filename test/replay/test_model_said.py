"""The keys of a recorded check: `model_said`, `recorded_at` and `rotate`."""

from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from axvlm_ros.dispatch import Settings
from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.spec import read_spec
from test.replay.cases.evidence import decided
from test.replay.commands import axvlm, write_tour
from test.ros.colour_server import ColourServer

ROBOT = """\
/**:
  ros__parameters: {camera.front.rotate: 180, watches: [red], watch.red.question: Red}
"""


def read(folder, *checks, top=''):
    (folder / 'spec.yaml').write_text(f'{top}\nchecks:\n' + ''.join(f'- {{{c}}}\n' for c in checks))
    settings = Settings.read({'watches': ['red'], 'watch.red.question': 'Red'})
    return read_spec(folder / 'spec.yaml', settings).checks


@pytest.fixture(scope='module')
def url():
    with ColourServer() as server:
        yield server.url


@pytest.fixture
def corner(tmp_path):
    """Blue, but for its bottom left quarter, which a quarter turn clockwise puts top left."""
    picture = np.full((40, 60, 3), (0, 0, 200), np.uint8)
    picture[20:, :30] = 200, 0, 0
    Image.fromarray(picture).save(tmp_path / 'a.png')
    (tmp_path / 'robot.yaml').write_text(ROBOT)
    return tmp_path


@pytest.mark.parametrize(
    ('keys', 'is_unreviewed'),
    [
        ('question: Q, expect: no', False),
        ('question: Q, expect: no, model_said: no', True),
        ('question: Q, expect: "No", model_said: false', True),
        ('question: Q, expect: yes, model_said: no', False),
        ('question: Q, choices: ["true", "yes"], expect: "yes", model_said: "true"', False),
        ('question: Q, choices: [Red, blue], expect: red, model_said: Red', True),
        ('contains: A cup., model_said: A cup.', True),
        ('contains: cup, model_said: A cup.', False),
        ('contains: A cup., not_contains: dog, model_said: A cup.', False),
        ('contains: cup, model_said: ""', False),
        ('json_schema: {}, equals: {a: 1, b: 2}, model_said: \'{"b":2,"a":1}\'', True),
        ('json_schema: {}, equals: {a: true}, model_said: \'{"a":1}\'', False),
        ('find: [cup, dog], model_said: "found cup, dog"', True),
        ('find: [cup, dog], model_said: found cup', False),
        ('find: cup, expect: no, model_said: found cup', False),
        ('find: cup, expect: no, model_said: no', True),
        ('watch: red, expect: unknown, model_said: unknown', True),
        ('watch: red, expect: yes, model_said: no', False),
    ],
)
def test_a_check_is_unreviewed_while_it_expects_just_what_the_model_said(
    tmp_path, keys, is_unreviewed
):
    [check] = read(tmp_path, f'source: a.png, {keys}')
    assert (check.is_unreviewed, check.recorded_at) == (is_unreviewed, None)


@pytest.mark.parametrize(
    ('no', 'holds'),
    [(0.7, [True, False, True, True]), (0.55, [True] + [False] * 3), (0.47, [True] + [False] * 3),
     (0.43, [False] * 4)],
)  # fmt: skip
def test_only_an_unreviewed_decision_may_be_unsure_or_turn_at_a_near_tie(tmp_path, no, holds):
    keys = ('model_said: no', 'model_said: no, min_confidence: 0.8', 'model_said: yes', 'name: a')
    checks = read(tmp_path, *(f'question: Q, expect: no, {k}' for k in keys), top='source: a.png')
    answer = decided({'yes': 1 - no, 'no': no}).answer
    assert [not check.expectation.mismatch(answer) for check in checks] == holds


@pytest.mark.parametrize(
    ('top', 'rotations'),
    [('source: a.png\nrotate: 90', [0, None]), ('rotate: 90.0', [0, 90]), ('', [0, None])],
)
def test_the_specs_rotate_is_for_its_own_source(tmp_path, top, rotations):
    own = 'source: b.png, contains: a'
    assert [c.rotate for c in read(tmp_path, f'{own}, rotate: 0', own, top=top)] == rotations


@pytest.mark.parametrize(
    ('keys', 'words'),
    [
        ('rotate: 45', '0, 90, 180 or 270'),
        ('recorded_at: today', 'plain number'),
        ('model_said: [a]', 'one value'),
    ],
)
def test_a_mistake_names_its_line(tmp_path, keys, words):
    with pytest.raises(BadRequestError, match=rf'spec\.yaml:3: .*{words}'):
        read(tmp_path, f'source: a.png, contains: a, {keys}')


def test_rotate_wins_over_the_camera_and_leaves_the_roi_in_the_files_pixels(corner, url, caplog):
    read(
        corner,
        'question: Red, expect: yes',
        'question: Red, expect: yes, camera: front',
        'watch: red, expect: yes',
        'question: Red, expect: no, rotate: 0',
        'question: Red, expect: yes, rotate: 180, roi: [0, 20, 30, 20]',
        top='source: a.png\nrotate: 90',
    )
    ended = axvlm('test', corner / 'spec.yaml', '--params-file', corner / 'robot.yaml', model=url)
    assert ended.stdout.endswith('5 passed, 0 failed\n')
    assert 'no camera' not in caplog.text + ended.stderr


def test_a_bag_is_rotated_only_by_its_camera(tmp_path, url):
    write_tour(tmp_path)
    read(tmp_path, 'source: tour.mcap, at: 0, contains: a, rotate: 90')
    with pytest.raises(BadRequestError, match=r"spec\.yaml:3: 'rotate' is for pictures"):
        axvlm('test', tmp_path / 'spec.yaml', model=url)


def test_the_terminal_and_junit_say_how_many_checks_are_the_models_own(corner, url):
    asked = 'source: a.png, question: Red, expect: no'
    read(corner, f'{asked}, model_said: no', f'{asked}, model_said: yes', asked)
    ended = axvlm('test', corner / 'spec.yaml', '--junit', corner / 'out.xml', model=url)
    note = '1 of 3 checks expects only what the model itself said'
    assert (ended.exit_code, note in ended.stdout) == (0, True)
    suite = ElementTree.parse(corner / 'out.xml').find('testsuite')
    assert note in suite.findtext('system-out')
    marks = [case.find('*/property[@name="unreviewed"]') for case in suite.iter('testcase')]
    assert [mark is not None for mark in marks] == [True, False, False]
