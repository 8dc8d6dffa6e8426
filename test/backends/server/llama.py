"""A real llama-server with SmolVLM, on loopback."""

import json
import os
import re
import shutil
import subprocess
import threading
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from test.backends.server.smolvlm_gguf import gguf_files

KEY = 'sk-test-0123456789'
NAME = 'smolvlm'
CONTEXT = 512


@dataclass(frozen=True)
class LlamaServer:
    url: str
    process: subprocess.Popen

    def call(self, route, body=None):
        """Ask without the client under test."""
        headers = {'Authorization': f'Bearer {KEY}', 'Content-Type': 'application/json'}
        request = Request(f'{self.url}/{route}', body and json.dumps(body).encode(), headers)
        with build_opener(ProxyHandler({})).open(request, timeout=120) as response:
            return json.load(response)


@contextmanager
def llama_server():
    program = shutil.which(os.environ.get('AXVLM_LLAMA_SERVER') or 'llama-server')
    if not program:
        pytest.skip("llama.cpp's llama-server is neither on PATH nor at AXVLM_LLAMA_SERVER")
    text, vision = gguf_files()
    options = f'--host 127.0.0.1 --port 0 --offline --no-webui --no-warmup -np 1 -c {CONTEXT}'
    command = [program, '-m', text, '--mmproj', vision, '--alias', NAME, '--api-key', KEY]
    address = r'listening on (http://127\.0\.0\.1:\d+)'
    with listening([*command, *options.split()], address, subprocess.Popen.kill) as started:
        yield LlamaServer(*started)


@contextmanager
def listening(command, pattern, end, variables=None):
    """Run a server; give the address that `pattern` finds in its log, and its process."""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors='replace', env=variables
    ) as process:
        address = Future()
        reader = threading.Thread(target=_read_log, args=(process.stdout, pattern, address))
        reader.start()
        try:
            yield address.result(timeout=120), process
        finally:
            end(process)
            reader.join()


def _read_log(lines, pattern, address):
    log = []
    for line in lines:
        log.append(line)
        if not address.done() and (found := re.search(pattern, line)):
            address.set_result(found[1])
    if not address.done():
        address.set_exception(RuntimeError('The server did not start:\n' + ''.join(log[-30:])))
