import re
from pathlib import Path

import pytest

from axvlm_ros.dispatch import Settings, read_params_file
from axvlm_ros.errors import BadRequestError

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize('path', sorted(ROOT.glob('config/*.yaml')), ids=lambda path: path.name)
def test_the_shipped_files_hold_only_real_parameters(path):
    values = read_params_file(path)
    assert Settings.read(values).warnings(values) == []


def test_the_plain_config_holds_the_defaults():
    assert Settings.read(read_params_file(ROOT / 'config' / 'vlm.yaml')) == Settings()


def test_the_docs_list_the_table():
    settings = Settings.read({'watches': ['front'], 'watch.front.question': 'Is it?'})
    expected = [
        [f'`{name.replace(".front.", ".NAME.")}`', shown(row.default), row.changes.value]
        for name, (row, _) in settings.table().items()
    ]
    section = (ROOT / 'docs' / 'parameters.md').read_text()
    rows = [line.strip('| ').split(' | ') for line in re.findall(r'^\| `.*', section, re.M)]
    assert sorted(row[:3] for row in rows) == sorted(expected)


def shown(default):
    if isinstance(default, tuple):
        return f'`[{", ".join(default)}]`'
    text = str(default).lower() if isinstance(default, bool) else str(default)
    return f'`{text}`' if text else '`""`'


def test_values_are_read_as_they_were_meant():
    typed = {'timeout': 2, 'max_tokens': '8.0', 'cameras': 'a, b', 'watches': ['']}
    settings = Settings.read(typed | {'autostart': 'False', 'npu.provider': 'Card'})
    assert (settings.timeout, settings.max_tokens, settings.cameras) == (2.0, 8, ('a', 'b'))
    assert (settings.watches, settings.autostart, settings.npu_provider) == ((), False, 'card')
    assert type(settings.timeout) is float


@pytest.mark.parametrize(
    ('values', 'words'),
    [
        ({'max_tokens': 2.5}, 'a whole number from 1 up'),
        ({'timeout': float('nan')}, "'timeout' is nan"),
        ({'timeout': True}, 'a number'),
        ({'cameras': ['front', 'front']}, 'each name once'),
        ({'cameras': ['a/b']}, 'letters, digits'),
        ({'cameras': ['a' * 129]}, 'up to 128 letters'),
        ({'sentence_from': ['ask', 'tree']}, 'any of ask, ask_stream'),
        ({'watches': ['w']}, "'watch.w.question' is not a question"),
        ({'default_question': ' '}, 'not a question'),
        ({'watches': ['w'], 'watch.w.question': 'Q?', 'watch.w.camera': 'x'}, 'one of: front'),
        ({'watches': ['w'], 'watch.w.question': 'Q?', 'watch.w.off_below': 0.9}, 'on_above'),
    ],
)
def test_a_bad_value_is_named_with_what_is_allowed(values, words):
    with pytest.raises(BadRequestError, match=words):
        Settings.read(values)


def test_an_unknown_name_gets_the_nearest_or_the_list_that_lacks_it():
    names = ['use_sim_time', 'camera.front.topik', 'camera.rear.topic']
    misspelt, unlisted = Settings().warnings(names)
    assert "Did you mean 'camera.front.topic'?" in misspelt
    assert "'rear' is not in 'cameras'" in unlisted


@pytest.mark.parametrize(
    'text',
    [
        'vlm:\n  ros__parameters:\n    camera.front.rotate: 90',
        '\ufeff/**:\r\n  ros__parameters:\r\n    camera: {front: {rotate: 90}}\r\n',
        'eyes: {ros__parameters: {camera.front.rotate: 90}}',
        'nav: {ros__parameters: {x: 1}}\nbot: {vlm: {ros__parameters: {camera.front.rotate: 90}}}',
    ],
)
def test_a_params_file_gives_the_section_of_this_node(tmp_path, text):
    (tmp_path / 'p.yaml').write_bytes(text.encode())
    assert read_params_file(tmp_path / 'p.yaml') == {'camera.front.rotate': 90}


@pytest.mark.parametrize(
    ('text', 'words'),
    [
        ('model: x', 'ros__parameters'),
        ('vlm: [', 'line 1'),
        ('a: {ros__parameters: {x: 1}}\nb: {ros__parameters: {x: 1}}', 'for a, b'),
    ],
)
def test_a_params_file_that_cannot_be_followed_says_why(tmp_path, text, words):
    (tmp_path / 'p.yaml').write_text(text)
    with pytest.raises(BadRequestError, match=words):
        read_params_file(tmp_path / 'p.yaml')


def test_an_extra_body_without_its_quotes_is_told_so():
    [warning] = Settings().warnings(['server.extra_body.reasoning_effort'])
    assert 'in single quotes' in warning
