"""A remedy names a setting as its reader types it: a keyword, a parameter or a flag."""

import ast
import re
from dataclasses import fields
from pathlib import Path

import pytest
from PIL import Image

import axvlm_ros
from axvlm_ros.dispatch import Settings
from axvlm_ros.engine import Options
from axvlm_ros.errors import VlmError, parameter_spelling, spelled
from test.backends.server.scripted import STALL, ScriptedServer, Whole, listing
from test.dispatch.fakes import Rig
from test.pictures import CAT
from test.replay.commands import axvlm, write_tour

PACKAGE = Path(axvlm_ros.__file__).parent
KEYWORDS = [option.name for option in fields(Options)]


def texts(file):
    """The string literals that may be shown: neither docstrings nor bare names."""
    nodes = list(ast.walk(ast.parse(file.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    literals = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings)
    return [text for text in literals if isinstance(text, str) and ' ' in text]


def test_no_message_in_the_package_has_a_fixed_spelling_of_an_option():
    with parameter_spelling():
        names = [name for key in KEYWORDS if spelled(key) != key for name in (key, spelled(key))]
    pattern = re.compile('|'.join(map(re.escape, names)))
    found = {
        (str(file.relative_to(PACKAGE)), text)
        for file in PACKAGE.rglob('*.py')
        for text in texts(file)
        if pattern.search(text)
    }
    assert not found, 'Use errors.spelled.'


def test_each_option_is_spelled_as_a_keyword_or_as_a_parameter_that_exists():
    with parameter_spelling():
        assert set(map(spelled, KEYWORDS)) <= Settings().table().keys()
    assert list(map(spelled, KEYWORDS)) == KEYWORDS


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


@pytest.fixture(params=['python', 'runtime', 'ask', 'replay', 'test', 'doctor'])
def reader(request):
    return request.param


@pytest.fixture
def error_for(reader, server, tmp_path):
    """The error that this reader gets for a question, with a given timeout."""

    def from_runtime(timeout):
        rig = Rig({'model': server.url, 'server.timeout': timeout}, start=False)
        rig.runtime.configure()
        rig.runtime.activate()
        rig.worker.finish_all()
        rig.show(0.5)
        raise VlmError(rig.ask('Who?').error)

    def from_python(timeout):
        axvlm_ros.load(server.url, server_timeout=timeout).ask(None)

    def from_verb(timeout):
        spec, parameters = write_tour(tmp_path), tmp_path / 'robot.yaml'
        parameters.write_text(f'vlm: {{ros__parameters: {{server.timeout: {timeout}}}}}')
        Image.fromarray(CAT).save(picture := tmp_path / 'cat.jpg')
        source = {'ask': [picture], 'replay': [tmp_path / 'tour.mcap'], 'test': [spec]}
        ended = axvlm(
            reader, *source.get(reader, ()), '--params-file', parameters, model=server.url
        )
        raise VlmError(ended.output)

    def error_for(timeout=60):
        with pytest.raises(VlmError) as raised:
            {'python': from_python, 'runtime': from_runtime}.get(reader, from_verb)(timeout)
        return str(raised.value)

    return error_for


def typed(parameter, reader):
    return parameter.replace('.', '_') if reader == 'python' else parameter


def test_a_load_error_has_the_readers_spelling_and_quotes_names_as_they_are(
    reader, server, error_for
):
    server.listings = [listing('server_model', 'cpu.threads')]
    assert f'has server_model, cpu.threads. Set {typed("server.model", reader)} to' in error_for()
    assert f'{typed("server.timeout", reader)} is 0' in error_for(timeout=0)


def test_an_answers_error_has_the_readers_spelling(reader, server, error_for):
    server.replies = [Whole(404, 'No server_model')]
    assert f'No server_model). Check the URL and {typed("server.model", reader)}.' in error_for()
    server.replies = [STALL]
    assert f'raise {typed("server.timeout", reader)}.' in error_for(timeout=0.2)


def test_a_verb_that_has_a_flag_names_it(reader, server, error_for):
    server.replies = [Whole(504, 'Too slow')]
    name = '--max-tokens' if reader in ('ask', 'replay') else 'max_tokens'
    assert f'Lower {name},' in error_for()
