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
    with subprocess.Popen(
        [*command, *options.split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors='replace',
    ) as process:
        url = Future()
        reader = threading.Thread(target=_read_log, args=(process.stdout, url))
        reader.start()
        try:
            yield LlamaServer(url.result(timeout=120), process)
        finally:
            process.kill()
            reader.join()


def _read_log(lines, url):
    log = []
    for line in lines:
        log.append(line)
        if not url.done() and (found := re.search(r'listening on (http://127\.0\.0\.1:\d+)', line)):
            url.set_result(found[1])
    if not url.done():
        url.set_exception(RuntimeError('llama-server did not start:\n' + ''.join(log[-30:])))
