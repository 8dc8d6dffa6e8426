"""What is asked of a hub on loopback: configs first, then only the files of a model that runs."""

import json
import shutil
import sys

import pytest
from filelock import FileLock

import axvlm_ros
from axvlm_ros.engine import Cancel, Options
from axvlm_ros.errors import ModelError
from axvlm_ros.finder.siglip_finder import SiglipFinder
from axvlm_ros.loading import family_name, find_folder
from test.backends import mock_hub
from test.backends.axera.published import REFUSED, SUPPORTED
from test.backends.mock_hub import NAME, SMOLVLM_CONFIG, MockHub

pytest_plugins = ['test.simulator.fixtures']


@pytest.fixture
def server(tmp_path, monkeypatch):
    with MockHub(tmp_path, monkeypatch) as server:
        yield server.start()


def checkpoint(*others, **config):
    files = dict.fromkeys(['tokenizer.json', 'model.safetensors', *others], b'x')
    return files | {'config.json': json.dumps(SMOLVLM_CONFIG | config).encode()}


def assert_refused_on_its_configs(server, message, **options):
    with pytest.raises(ModelError, match=message) as raised:
        axvlm_ros.load(server.name, **options)
    assert not raised.value.transient
    assert all('config.json' in file or 'chat_template' in file for file in server.requested)


def test_a_package_two_folders_deep_is_fetched_alone_and_then_loads_offline(
    server, npu, tiny_minicpm, tmp_path
):
    for chip in ('AX650', 'AX620E'):
        shutil.copytree(tiny_minicpm.package(), tmp_path / 'repository' / f'model[1]-{chip}')
    server.publish(tmp_path / 'repository')
    axvlm_ros.load(NAME).close()
    assert server.requested == {
        file for file in server.files if 'AX650' in file and server.files[file]
    }
    server.failures['/'] = 404
    with axvlm_ros.load(NAME) as vlm:
        assert vlm.ask(None, max_tokens=2).usage.generated_tokens == 2
    assert family_name(NAME) == 'minicpmv'


def test_of_four_encoders_only_the_one_in_the_config_is_fetched(server, npu):
    _, (server.files, needed) = SUPPORTED['Qwen3-VL-2B-Instruct-GPTQ-Int4']
    find_folder(NAME)
    assert server.requested == needed


def test_an_unsupported_package_is_refused(server):
    reason, (server.files, _) = REFUSED['FastVLM-1.5B-GPTQ-Int4']
    assert_refused_on_its_configs(server, f'^{NAME} is {reason}.*axllm serve')


def test_without_a_driver_a_package_is_refused_but_its_family_is_known(server, monkeypatch):
    monkeypatch.setitem(sys.modules, 'axengine', None)
    _, (server.files, _) = SUPPORTED['InternVL3_5-1B_GPTQ_INT4']
    assert family_name(NAME) == 'internvl'
    assert_refused_on_its_configs(server, "needs the Python package 'axengine'")


def test_minicpm_is_refused_on_4_gib_with_its_buffers_counted(server, npu, monkeypatch):
    monkeypatch.setenv('NPU_SIMULATOR_FREE_MIB', '4400')  # Its graphs and the margin would fit.
    server.name, (_, (server.files, _)) = 'AXERA-TECH/MiniCPM-V-4', SUPPORTED['MiniCPM-V-4']
    server.sizes = {file: 113_076_280 for file in server.files if '_together' in file} | {
        'minicpm-v-4_axmodel/llama_post.axmodel': 205_348_258,
        'siglip.axmodel': 532_546_288,
        'resampler.axmodel': 38_266_671,
        'embed_tokens.pth': 752_109_557,
    }
    assert_refused_on_its_configs(
        server,
        r'at least 4,468 MiB .* 4,400 MiB are free\. That is 4,191 of graphs, 148 of buffers.*'
        'These VLMs fit: AXERA-TECH/SmolVLM-256M-Instruct, ',
        npu_provider='card',
    )


@pytest.mark.parametrize(
    ('files', 'message'),
    [
        (checkpoint(model_type='bert'), f"^{NAME} holds a model of type 'bert'"),
        (checkpoint(quantization_config={'bits': 4}), 'holds quantised weights'),
        (checkpoint(model_type='qwen3_vl') | {'chat_template.jinja': b'assistant\\n<think>'},
         'Qwen3-VL Thinking'),
    ],
)  # fmt: skip
def test_a_checkpoint_that_the_cpu_does_not_run_is_refused(server, files, message):
    server.files = files
    assert_refused_on_its_configs(server, message)


def test_of_a_checkpoint_only_the_weights_in_its_index_are_fetched(server):
    index = {'weight_map': {'a': 'part-1.safetensors', 'b': 'part-2.safetensors'}}
    unneeded = {'model.safetensors', 'fp32/model.safetensors', 'onnx/audio_encoder.onnx'}
    server.files = checkpoint(*unneeded, *index['weight_map'].values(), 'chat_template.jinja')
    server.files['model.safetensors.index.json'] = json.dumps(index).encode()
    find_folder(NAME)
    assert server.requested == server.files.keys() - unneeded


def test_of_the_finders_package_only_the_ax650s_graphs_are_fetched(server, npu):
    graphs = ['siglip2-base-patch16-224_text.axmodel', 'siglip2-base-patch16-224_vision.axmodel']
    needed = {*(f'ax650/{graph}' for graph in graphs), 'tokenizer/tokenizer.json'}
    server.files = dict.fromkeys([*needed, *(f'ax630c/{graph}' for graph in graphs)], b'x')
    find_folder(NAME)
    assert server.requested == needed


def test_a_vlm_is_not_downloaded_as_a_finder(server):
    server.files = checkpoint()
    finder = SiglipFinder(Options(finder_model=NAME))
    with pytest.raises(ModelError, match=r"type 'smolvlm'\. The finder takes a SigLIP 2"):
        finder.embed_text('cup', Cancel())
    finder.close()
    assert server.requested == {'config.json'}


def test_a_whole_cache_outlasts_a_new_commit_that_cannot_be_fetched(server, npu, monkeypatch):
    _, (server.files, _) = SUPPORTED['MiniCPM-V-4']
    whole = find_folder(NAME)
    [manifest] = server.cache.glob('*/.axvlm-*')
    manifest.unlink()  # As if `hf download` had filled it.
    monkeypatch.setattr(mock_hub, 'COMMIT', 40 * 'b')
    server.files = server.files | {'siglip.axmodel': b'new'}
    assert family_name(NAME) == 'minicpmv'
    for failure in ('siglip.axmodel', '/'):
        server.failures[failure] = 403
        assert find_folder(NAME) == whole


def test_partial_files_that_nobody_is_writing_are_removed(server):
    server.files = checkpoint()
    blobs = server.cache / f'models--{NAME.replace("/", "--")}/blobs'
    blobs.mkdir(parents=True)
    for name in ('abandoned.1', 'written.2'):
        (blobs / f'{name}.incomplete').touch()
    with FileLock(server.cache / '.locks' / blobs.parent.name / 'written.lock'):
        find_folder(NAME)
    assert [path.stem for path in blobs.glob('*.incomplete')] == ['written.2']
