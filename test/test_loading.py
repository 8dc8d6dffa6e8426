import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest

import axvlm_ros
from test.backends.server.scripted import ScriptedServer
from test.conftest import SMALL_MODEL


@pytest.mark.parametrize(
    ('files', 'message'),
    [
        ({}, 'neither .safetensors nor .axmodel'),
        ({'model.safetensors': ''}, 'config.json is missing'),
        ({'model.safetensors': '', 'config.json': '{"model_type": "bert"}'}, "type 'bert'"),
        ({'yolo.axmodel': ''}, 'not those of a package'),
    ],
)
def test_a_folder_that_holds_no_supported_model_is_explained(tmp_path, files, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(axvlm_ros.VlmError, match=message):
        axvlm_ros.load(tmp_path)


@pytest.mark.parametrize('model', ['', '/no/such/folder', './nowhere', '~nobody_here/m', 'smolvlm'])
def test_a_missing_folder_is_not_looked_for_on_the_hub(model):
    with pytest.raises(axvlm_ros.VlmError, match='is no folder here'):
        axvlm_ros.load(model)


def test_a_misspelt_option_gets_the_nearest_name():
    with pytest.raises(axvlm_ros.VlmError, match="Did you mean 'cpu_threads'"):
        axvlm_ros.load(cpu_thread=1)


def test_options_that_a_server_cannot_use_are_named_and_harmless(caplog):
    caplog.set_level('INFO')
    with ScriptedServer() as server:
        axvlm_ros.load(server.url, server_model='served', max_tiles=0)
        assert not caplog.records
        vlm = axvlm_ros.load(server.url, max_tiles=4, cpu_threads=2, tokenizer='t.json')
        assert vlm.ask(None).ok
    assert [(record.levelname, record.message) for record in caplog.records] == [
        ('WARNING', 'max_tiles is 4, and is ignored: a server is given each picture whole.'),
        ('INFO', 'tokenizer is unused, as the model runs on a server.'),
        ('INFO', 'cpu_threads is unused, as the model runs on a server.'),
    ]


def in_new_process(function, *arguments):
    """For what depends on the modules that are imported, or on variables read at import."""
    with ProcessPoolExecutor(1, multiprocessing.get_context('spawn')) as process:
        return process.submit(function, *arguments).result()


def load_and_list_traffic_and_imports():
    events = set()
    sys.addaudithook(lambda event, _: events.add(event))
    axvlm_ros.load(SMALL_MODEL).close()
    traffic = events & {'socket.connect', 'socket.getaddrinfo'}
    return traffic, sys.modules.keys() & {'torch', 'transformers', 'rclpy'}


def load_without(module):
    sys.modules[module] = None
    axvlm_ros.load(SMALL_MODEL)


def test_a_model_on_disk_loads_with_no_network_and_no_torch(small_vlm):
    assert in_new_process(load_and_list_traffic_and_imports) == (set(), set())


def test_a_model_that_cannot_be_downloaded_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv('HF_HUB_CACHE', str(tmp_path))
    monkeypatch.setenv('HF_HUB_OFFLINE', '1')
    with pytest.raises(axvlm_ros.VlmError, match='copy the model here and give its folder'):
        in_new_process(axvlm_ros.load, SMALL_MODEL)


@pytest.mark.parametrize('module', ['onnxruntime', 'safetensors'])
def test_a_missing_extra_gives_the_command_that_installs_it(small_vlm, module):
    with pytest.raises(axvlm_ros.VlmError, match=r'pip install "\.\[cpu\]"'):
        in_new_process(load_without, module)
