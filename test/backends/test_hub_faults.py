"""A download that is stopped, stalls or is refused: what it says, and what it leaves behind."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from axvlm_ros.backends import hub
from axvlm_ros.engine import Cancel
from axvlm_ros.errors import CanceledError, ModelError
from test.backends.mock_hub import NAME, MockHub

pytestmark = pytest.mark.slow

TIMEOUT = 60


@pytest.fixture
def server(tmp_path, monkeypatch):
    with MockHub(tmp_path, monkeypatch) as server:
        server.files['weights'] = bytes(1 << 20)
        yield server.start()


def fetch(name=NAME, cancel=None):
    return hub.fetch(name, ['weights'], lambda _: False, cancel)


def partial_files(server):
    return list(server.cache.rglob('*.incomplete'))


def downloaders(parent=None):
    children = psutil.Process(parent).children()
    return [child for child in children if 'hub_download' in ' '.join(child.cmdline())]


def test_a_cancel_in_mid_file_leaves_no_file_and_no_process(server):
    server.stalled, cancel = ('weights',), Cancel()
    with ThreadPoolExecutor(1) as thread:
        download = thread.submit(fetch, cancel=cancel)
        assert server.has_stalled.wait(TIMEOUT)
        before = len(partial_files(server)), len(downloaders())
        cancel.set()
    assert isinstance(download.exception(), CanceledError)
    assert (before, partial_files(server), downloaders()) == ((1, 1), [], [])


def test_a_killed_program_leaves_no_file_and_no_process(server):
    server.stalled = ('weights',)
    program = f'from axvlm_ros.backends import hub; hub.fetch("{NAME}", ["weights"], bool)'
    command = [sys.executable, '-c', program]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
        assert server.has_stalled.wait(TIMEOUT)
        before = len(partial_files(server)), len(downloaders(process.pid))
        os.killpg(process.pid, signal.SIGKILL)
        _, errors = process.communicate(timeout=TIMEOUT)  # The child holds the pipe until it ends.
    assert (before, partial_files(server)) == ((1, 1), [])
    assert b'Traceback' not in errors


@pytest.mark.parametrize('stalled', ['/api/', 'weights'])
def test_a_silent_hub_is_given_up_at_the_limit(server, monkeypatch, stalled):
    monkeypatch.setenv('HF_HUB_DOWNLOAD_TIMEOUT', '1')
    server.stalled = (stalled,)
    with pytest.raises(ModelError, match=r'nothing .* for 1 s.*HF_HUB_DOWNLOAD_TIMEOUT') as raised:
        fetch()
    assert (raised.value.transient, partial_files(server), downloaders()) == (True, [], [])


@pytest.mark.parametrize(
    ('path', 'status', 'code', 'remedy'),
    [
        (
            '/resolve/',
            401,
            'GatedRepo',
            f'It is gated: accept its licence at .*{NAME}.*set HF_TOKEN',
        ),
        ('/resolve/', 403, '', 'Check the name.*licence.*set HF_TOKEN'),
        ('/api/', 401, 'RepoNotFound', 'Check the name.*private, set HF_TOKEN'),
    ],
)
def test_a_refusal_names_the_token_and_not_the_network(server, path, status, code, remedy):
    server.failures[path], server.error_code = status, code
    with pytest.raises(ModelError, match=f'{status}.*{remedy}') as raised:
        fetch()
    assert not raised.value.transient
    assert not {'network', 'connection'} & set(str(raised.value).replace(',', ' ').split())
