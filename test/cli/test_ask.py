import json
import subprocess
import sys

import pytest
from PIL import Image

from axvlm_ros.cli.terminal import escape_terminal
from test.conftest import SMALL_MODEL
from test.pictures import CAT


def axvlm(*arguments):
    command = [sys.executable, '-m', 'axvlm_ros.cli', *map(str, arguments), '--model', SMALL_MODEL]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.fixture
def cat(tmp_path):
    Image.fromarray(CAT).save(tmp_path / 'cat.jpg')
    return tmp_path / 'cat.jpg'


@pytest.mark.slow
def test_ask_prints_the_answer_alone(cat):
    ended = axvlm('ask', cat, 'What animal is this?', '--max-tokens', 8)
    assert ended.returncode == 0
    assert 'cat' in ended.stdout.lower()
    assert ended.stdout.count('\n') == 1


@pytest.mark.slow
def test_json_has_the_fields_of_the_message(cat):
    from axvlm_interfaces.msg import Answer

    ended = axvlm(
        'ask', cat, 'What animal is this?', '--choice', 'dog', '--choice', 'cat', '--json'
    )
    answer = json.loads(ended.stdout)
    assert list(answer) == list(Answer.get_fields_and_field_types())
    assert (answer['status'], answer['choice'], answer['choices']) == ('ok', 'cat', ['dog', 'cat'])


@pytest.mark.slow
def test_a_schema_file_may_come_from_windows(cat, tmp_path):
    (tmp_path / 's.json').write_text('{"enum":\r\n["dog", "cat"]}', encoding='utf-16')
    ended = axvlm('ask', cat, 'What animal is this?', '--schema', tmp_path / 's.json')
    assert json.loads(ended.stdout) in ('dog', 'cat')


def test_a_real_bag_is_asked_about_its_colour_camera(test_data):
    ended = axvlm('ask', test_data / 'ctu_spot' / 'raw.bag', 'Is there a dog?', '--yes-no')
    assert ended.stdout.startswith('no (yes 0.')


@pytest.mark.parametrize(
    ('arguments', 'words'),
    [
        (['ask', '[bold]missing\x1b.png'], '[bold]missing\\x1b.png'),
        (['ask', __file__], 'test_ask.py'),
        (['ask', __file__, 'Q?', '--choice', 'alone'], '2 to 64 choices'),
        (['ask', __file__, '--schema', 'missing.json'], 'Cannot read the schema'),
        pytest.param(['demo', 'missing.png'], 'does not exist', marks=pytest.mark.slow),
    ],
)
def test_bad_input_is_one_message_and_status_2(arguments, words):
    ended = axvlm(*arguments)
    assert (ended.returncode, ended.stdout) == (2, '')
    assert words in ended.stderr
    assert ended.stderr.count('\n') == 1


def test_control_characters_are_spelt_out():
    assert escape_terminal('a\x1b[2J\rb\n门') == 'a\\x1b[2J\\rb\n门'


@pytest.mark.slow
def test_the_demo_answers_about_the_users_own_picture(cat, tmp_path):
    ended = axvlm('demo', cat, '--picture', tmp_path / 'found.jpg')
    assert ended.returncode == 0, ended.stderr
    assert 'cat' in ended.stdout.lower()
    assert '\nno (yes 0.' in ended.stdout
    assert 'cat ahead' in ended.stdout.partition('Find')[2]
    assert Image.open(tmp_path / 'found.jpg').size == Image.open(cat).size
    assert 'Traceback' not in ended.stderr
