"""Downloads by the real child process, from a Hugging Face hub on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from axvlm_ros.backends import hub
from axvlm_ros.engine import Cancel
from axvlm_ros.errors import CanceledError, ModelError

NAME, COMMIT = 'nobody/tiny-model', 40 * 'a'
FILES = {'config.json': b'{}', 'README.md': b'unwanted'}


def digest(data):
    """Git's id of a file."""
    return hashlib.sha1(b'blob %d\0' % len(data) + data).hexdigest()


class HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        self.server.on_request()
        if '/resolve/' in self.path:
            body = FILES[self.path.rpartition('/')[2]]
        elif '/tree/' in self.path:
            tree = [
                {'type': 'file', 'path': name, 'size': len(data), 'oid': digest(data)}
                for name, data in FILES.items()
            ]
            body = json.dumps(tree).encode()
        else:
            siblings = [{'rfilename': name} for name in FILES]
            body = json.dumps({'id': NAME, 'sha': COMMIT, 'siblings': siblings}).encode()
        self.send_response(200 if NAME in self.path else 404)
        self.send_header('Content-Length', str(len(body)))
        self.send_header('ETag', f'"{digest(body)}"')
        self.send_header('X-Repo-Commit', COMMIT)
        self.end_headers()
        return body


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(('127.0.0.1', 0), HubHandler) as server:
        server.on_request = lambda: None
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv('HF_ENDPOINT', f'http://127.0.0.1:{server.server_port}')
        monkeypatch.setenv('HF_HOME', str(tmp_path))
        monkeypatch.setenv('HF_HUB_CACHE', str(tmp_path / 'hub'))
        monkeypatch.setattr(constants, 'HF_HUB_CACHE', str(tmp_path / 'hub'))
        monkeypatch.setenv('no_proxy', '127.0.0.1')
        monkeypatch.delenv('HF_HUB_OFFLINE', raising=False)
        yield server
        server.shutdown()


def test_only_matching_files_are_downloaded_from_any_working_folder(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv('PYTHONPATH', raising=False)
    folder = hub.fetch(NAME, ['*.json'], lambda _: True)
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == {'config.json': b'{}'}


def test_an_unknown_name_gives_the_hubs_error_and_the_remedy(server):
    with pytest.raises(ModelError, match=r'cannot be downloaded .*404.*Check the name'):
        hub.fetch('nobody/nothing', ['*.json'], lambda _: True)


def test_a_download_can_be_canceled(server, tmp_path):
    cancel = Cancel()
    server.on_request = cancel.set
    with pytest.raises(CanceledError):
        hub.fetch(NAME, ['*.json'], lambda _: True, cancel)
    assert not list(tmp_path.rglob('config.json'))
