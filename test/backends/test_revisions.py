"""`name@revision`, on a hub on loopback whose model is republished."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import save

import axvlm_ros
from axvlm_ros.backends.hub_cache import HubName
from axvlm_ros.backends.onnx.cache import converted
from axvlm_ros.engine import LoadJob
from axvlm_ros.errors import ModelError
from axvlm_ros.loading import find_folder
from test.backends.mock_hub import COMMIT, NAME, MockHub

pytest_plugins = ['test.simulator.fixtures']
pytestmark = pytest.mark.slow

NEWER = 40 * 'b'
CONFIG = {'model_type': 'siglip', 'text_config': {}, 'vision_config': {}}


def checkpoint(weight):
    return {
        'config.json': json.dumps(CONFIG).encode(),
        'tokenizer.json': b'{}',
        'model.safetensors': save({'w': np.float32([weight])}),
    }


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv('AXVLM_CACHE', str(tmp_path / 'converted'))
    with MockHub(tmp_path, monkeypatch) as server:
        server.files, server.commits[NEWER] = checkpoint(1), checkpoint(2)
        yield server.start()


def converted_weight(name):
    def copy(checkpoint, folder):
        checkpoint.tensor('w', 1).tofile(folder / 'w')

    return np.fromfile(converted(LoadJob(find_folder(name)), 'copy', copy) / 'w', np.float32).item()


def test_a_branch_refreshes_the_bare_name_and_a_commit_stays(server):
    assert converted_weight(NAME) == 1
    server.revisions['main'] = NEWER
    assert converted_weight(NAME) == 1
    assert converted_weight(f'{NAME}@main') == 2
    requests = []
    server.on_request = lambda: requests.append(1)
    assert [converted_weight(name) for name in (NAME, f'{NAME}@{COMMIT}')] == [2, 1]
    assert not requests


def test_a_pull_request_is_kept_for_offline_use_and_is_not_taken_for_main(
    server, monkeypatch, caplog
):
    server.revisions['refs/pr/7'] = NEWER
    assert converted_weight(f'{NAME}@refs/pr/7') == 2
    assert HubName(NAME).cached_snapshot() is None
    monkeypatch.setenv('HF_HUB_OFFLINE', '1')
    assert converted_weight(f'{NAME}@refs/pr/7') == 2
    assert f'Using the cached commit {NEWER}' in caplog.text


def test_a_bare_name_is_main_on_a_mirror_that_has_only_that(server):
    server.revisions[''] = 40 * 'c'
    assert converted_weight(NAME) == 1


def test_an_unknown_revision_is_named(server):
    with pytest.raises(ModelError, match="no branch, tag or commit 'v9'") as raised:
        find_folder(f'{NAME}@v9')
    assert not raised.value.transient


def test_a_mirror_that_answers_with_another_commit_is_refused(server):
    server.revisions[NEWER] = COMMIT
    with pytest.raises(ModelError, match=f"answered with the commit '{COMMIT}'"):
        find_folder(f'{NAME}@{NEWER}')


def test_a_folder_with_an_at_sign_stays_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / 'models/smol@v2').mkdir(parents=True)
    assert find_folder('models/smol@v2').resolve() == tmp_path / 'models/smol@v2'


@pytest.mark.parametrize('revision', ['', '../../x', 'a/../b', '/etc', '-x', 'a b', 'a@b'])
def test_what_is_no_revision_is_not_looked_for(revision):
    with pytest.raises(ModelError, match='is no folder here'):
        find_folder(f'{NAME}@{revision}')


def test_a_packages_tokenizer_can_be_pinned(server, npu, tiny_minicpm, tmp_path):
    package = shutil.copytree(tiny_minicpm.package(), tmp_path / 'package')
    tokenizer = package / 'minicpmv4_tokenizer/tokenizer.json'
    server.commits[NEWER]['tokenizer.json'], server.revisions['v2'] = tokenizer.read_bytes(), NEWER
    tokenizer.unlink()
    axvlm_ros.load(package, tokenizer=f'{NAME}@v2').close()
    assert server.requested == {'tokenizer.json'}
