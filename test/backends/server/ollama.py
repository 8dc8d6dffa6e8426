"""A real Ollama with SmolVLM, on loopback, with a home of its own and no cloud."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from test.backends.server.llama import listening
from test.backends.server.smolvlm_gguf import gguf_files

CONTEXT = 2048

_TEMPLATE = (
    '<|im_start|>{{ range .Messages }}{{ if eq .Role "user" }}User{{ else }}Assistant{{ end }}: '
    '{{ .Content }}<end_of_utterance>\n{{ end }}Assistant:'
)
# Ollama finds a model's markers around `.Thinking`.
_THINKING = (
    '{{ range .Messages }}{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}{{ end }}'
    + _TEMPLATE
    + '{{ if .Think }}<think>{{ end }}'
)


@contextmanager
def ollama_server():
    """Its URL. It has the models `smolvlm`, `blind` (no vision tower) and `thinker`.

    The template of `thinker` opens `<think>` unless thinking is off, so that Ollama takes all
    that SmolVLM then says for reasoning.
    """
    program = shutil.which(os.environ.get('AXVLM_OLLAMA', ''))
    if not program:
        pytest.skip('AXVLM_OLLAMA does not name an ollama program')
    text, vision = gguf_files()
    plain = f'TEMPLATE """{_TEMPLATE}"""\nPARAMETER num_thread 1'
    models = {
        'smolvlm': f'FROM {text}\nFROM {vision}\n{plain}',
        'blind': f'FROM {text}\n{plain}',
        'thinker': f'FROM smolvlm\nTEMPLATE """{_THINKING}"""',
    }
    with tempfile.TemporaryDirectory() as home:
        variables = {
            'HOME': home,
            'OLLAMA_HOST': '127.0.0.1:0',
            'OLLAMA_NO_CLOUD': '1',
            'OLLAMA_CONTEXT_LENGTH': str(CONTEXT),
        }
        address = r'Listening on (127\.0\.0\.1:\d+)'
        # Terminated, not killed, so that it ends its runners.
        serving = listening([program, 'serve'], address, subprocess.Popen.terminate, variables)
        with serving as (host, _):
            for name, lines in models.items():
                (file := Path(home, 'Modelfile')).write_text(lines)
                command = [program, 'create', name, '-f', file]
                client = variables | {'OLLAMA_HOST': host}
                subprocess.run(command, env=client, check=True, capture_output=True, timeout=300)
            yield f'http://{host}'
