import os
import subprocess
import sys

import pytest

import axvlm_ros
from test.conftest import SMALL_MODEL


@pytest.mark.parametrize(
    ('files', 'words'),
    [
        ({}, 'neither .safetensors nor .axmodel'),
        ({'model.safetensors': ''}, 'config.json is missing'),
        ({'model.safetensors': '', 'config.json': '{"model_type": "bert"}'}, "type 'bert'"),
        ({'yolo.axmodel': ''}, 'not those of a package'),
    ],
)
def test_a_folder_that_holds_no_model_of_ours_is_explained(tmp_path, files, words):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(axvlm_ros.VlmError, match=words):
        axvlm_ros.load(tmp_path)


@pytest.mark.parametrize('model', ['', '/no/such/folder', './nowhere', '~nobody_here/m', 'smolvlm'])
def test_a_missing_folder_is_not_looked_for_on_the_hub(model):
    with pytest.raises(axvlm_ros.VlmError, match='is no folder here'):
        axvlm_ros.load(model)


def test_a_misspelt_option_gets_the_nearest_name():
    with pytest.raises(axvlm_ros.VlmError, match="Did you mean 'cpu_threads'"):
        axvlm_ros.load(cpu_thread=1)


def python(code, **environment):
    command = [sys.executable, '-c', code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_a_model_on_disk_loads_with_no_network_and_no_torch(small_vlm):
    ended = python(f"""
import sys, axvlm_ros
seen = []
sys.addaudithook(lambda event, _: event in ('socket.connect', 'socket.getaddrinfo') and seen.append(event))
axvlm_ros.load({SMALL_MODEL!r}).close()
print(seen, [name for name in ('torch', 'transformers', 'rclpy') if name in sys.modules])
""")  # noqa: E501
    assert ended.stdout.strip() == '[] []', ended.stderr


def test_a_model_that_cannot_be_downloaded_says_what_to_do(tmp_path):
    code = f'import axvlm_ros; axvlm_ros.load({SMALL_MODEL!r})'
    ended = python(code, HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE='1')
    assert 'copy the model here and give its folder' in ended.stderr


def test_a_missing_extra_gives_the_command_that_installs_it(small_vlm):
    hide = "import sys; sys.modules['onnxruntime'] = None"
    ended = python(f'{hide}; import axvlm_ros; axvlm_ros.load({SMALL_MODEL!r})')
    assert 'pip install ".[cpu]"' in ended.stderr
