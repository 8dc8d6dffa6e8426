"""A Hugging Face hub on loopback, with one repository and a temporary cache."""

import hashlib
import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from huggingface_hub import constants

NAME, COMMIT = 'nobody/tiny-model', 40 * 'a'
SMOLVLM_CONFIG = {
    'model_type': 'smolvlm',
    'scale_factor': 4,
    'vision_config': {'image_size': 512, 'patch_size': 16},
    'text_config': dict.fromkeys(
        ['hidden_size', 'intermediate_size', 'num_hidden_layers', 'vocab_size'], 64
    ),
}
"""Enough for its weights to be downloaded."""


def digest(data):
    """Git's id of a file."""
    return hashlib.sha1(b'blob %d\0' % len(data) + data).hexdigest()


class MockHub(ThreadingHTTPServer):
    """This process and its children use it. It refuses connections until `start`."""

    def __init__(self, home, monkeypatch):
        super().__init__(('127.0.0.1', 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self.name = NAME
        self.files = {'config.json': b'{}', 'README.md': b'unwanted'}
        self.sizes = {}
        """What the file list claims, for files too large to make."""
        self.requested = set()
        """The files that any client has asked for."""
        self.failures = {}
        """The HTTP status of the paths that hold each text."""
        self.broken_files = ()
        """The connection ends after the headers of these."""
        self.stalled = ()
        """API paths that hold these get no answer, and files with these names only half."""
        self.has_stalled, self.closing = threading.Event(), threading.Event()
        self.error_code = ''
        """The `X-Error-Code` of the `failures`."""
        self.revisions = {}
        """Each branch's or tag's commit; `main`, and '' for no revision, default to `COMMIT`."""
        self.commits = {}
        """The files of other commits than `COMMIT`."""
        self.on_request = lambda: None
        self.cache = home / 'hub'
        self._thread = threading.Thread(target=self.serve_forever, args=(0.01,))
        monkeypatch.setenv('HF_ENDPOINT', f'http://127.0.0.1:{self.server_port}')
        monkeypatch.setenv('HF_HOME', str(home))
        monkeypatch.setenv('HF_HUB_CACHE', str(self.cache))
        monkeypatch.setattr(constants, 'HF_HUB_CACHE', str(self.cache))
        monkeypatch.setenv('no_proxy', '127.0.0.1')
        monkeypatch.delenv('HF_HUB_OFFLINE', raising=False)

    def publish(self, folder):
        paths = (path for path in folder.rglob('*') if path.is_file())
        self.files = {str(path.relative_to(folder)): path.read_bytes() for path in paths}

    def start(self):
        self.server_activate()
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        if self._thread.is_alive():
            self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with suppress(ConnectionError):  # A canceled client is gone.
            super().handle()

    def do_GET(self):
        if '/api/' in self.path and any(text in self.path for text in self.server.stalled):
            self._stall()
        body = self.do_HEAD()
        if self.path.endswith(self.server.stalled):
            self.wfile.write(body[: len(body) // 2])
            self._stall()
        self.wfile.write(b'' if self.path.endswith(self.server.broken_files) else body)

    def do_HEAD(self):
        self.server.on_request()
        commit = self._commit()
        body = self._body(self.server.commits.get(commit, self.server.files), commit)
        failures = (status for text, status in self.server.failures.items() if text in self.path)
        self.send_response(next(failures, 200 if commit and self.server.name in self.path else 404))
        self.send_header('X-Error-Code', self.server.error_code if commit else 'RevisionNotFound')
        self.send_header('Content-Length', str(len(body)))
        self.send_header('ETag', f'"{digest(body)}"')
        self.send_header('X-Repo-Commit', commit)
        self.end_headers()
        return body

    def log_message(self, *arguments):
        pass

    def _stall(self):
        self.server.has_stalled.set()
        self.server.closing.wait()
        raise ConnectionAbortedError

    def _commit(self):
        named = re.search('/(?:revision|resolve|tree)/([^/?]+)', self.path)
        revision = unquote(named[1]) if named else ''
        commits = {commit: commit for commit in (COMMIT, *self.server.commits)}
        return (dict.fromkeys(['', 'main'], COMMIT) | commits | self.server.revisions).get(
            revision, ''
        )

    def _body(self, files, commit):
        if '/resolve/' in self.path:
            name = unquote(self.path.partition('/resolve/')[2].partition('/')[2])
            self.server.requested.add(name)
            return files[name]
        if '/tree/' in self.path:
            sizes = {name: len(data) for name, data in files.items()} | self.server.sizes
            tree = [
                {'type': 'file', 'path': name, 'size': size, 'oid': digest(files.get(name, b''))}
                for name, size in sizes.items()
            ]
            return json.dumps(tree).encode()
        return json.dumps({'id': self.server.name, 'sha': commit}).encode()
