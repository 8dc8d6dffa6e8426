"""Downloads by the real child process, from a Hugging Face hub on loopback."""

import errno
import json
import logging
import shutil
import socket
import ssl

import pytest

import axvlm_ros
from axvlm_ros.backends import hub, hub_faults
from axvlm_ros.engine import Cancel
from axvlm_ros.errors import CanceledError, ModelError
from axvlm_ros.loading import find_folder
from test.backends.mock_hub import COMMIT, NAME, SMOLVLM_CONFIG, MockHub

pytest_plugins = ['test.simulator.fixtures']


@pytest.fixture
def server(tmp_path, monkeypatch):
    with MockHub(tmp_path, monkeypatch) as server:
        yield server.start()


CHECKPOINT = {
    'config.json': json.dumps(SMOLVLM_CONFIG).encode(),
    'tokenizer.json': b'{}',
    'model.safetensors': b'weights',
}


def failure(name=NAME):
    with pytest.raises(ModelError) as raised:
        axvlm_ros.load(name)
    return raised.value


def test_only_matching_files_are_downloaded_from_any_working_folder(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv('PYTHONPATH', raising=False)
    folder = hub.fetch(NAME, ['*.json'], lambda _: True)
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == {'config.json': b'{}'}


def test_an_unknown_name_gives_the_hubs_error_and_the_remedy(server):
    with pytest.raises(ModelError, match=r'cannot be downloaded .*404.*Check the name') as raised:
        hub.fetch('nobody/nothing', ['*.json'], lambda _: True)
    assert not raised.value.transient


def test_a_download_can_be_canceled(server, tmp_path):
    cancel = Cancel()
    server.on_request = cancel.set
    with pytest.raises(CanceledError):
        hub.fetch(NAME, ['*.json'], lambda _: True, cancel)
    assert not list(tmp_path.rglob('config.json'))


def test_a_hub_that_is_down_may_come_up_and_is_not_logged_as_a_download(
    tmp_path, monkeypatch, caplog
):
    caplog.set_level(logging.INFO)
    with MockHub(tmp_path, monkeypatch) as server:
        assert failure().transient
        assert not caplog.text
        server.start()
        assert (hub.fetch(NAME, ['*.json'], lambda _: True) / 'config.json').exists()
        assert f'Downloading {NAME}' in caplog.text


@pytest.mark.parametrize(
    ('status', 'transient'), [(401, False), (403, False), (429, True), (503, True)]
)
def test_only_a_busy_or_broken_hub_is_worth_another_try(server, status, transient):
    server.failures['/api/'] = status
    error = failure()
    assert (str(status) in str(error), error.transient) == (True, transient)


def test_a_gated_model_is_listed_but_refused_for_good(server):
    server.files |= CHECKPOINT
    server.failures['/resolve/'] = 403
    error = failure()
    assert ('cannot be downloaded' in str(error), error.transient) == (True, False)


@pytest.mark.parametrize(
    ('variable', 'value'),
    [('HF_HUB_OFFLINE', '1'), ('HF_ENDPOINT', 'htp://{}'), ('HF_ENDPOINT', 'https://{}')],
)
def test_a_bad_setting_is_final(server, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value.format(f'127.0.0.1:{server.server_port}'))
    assert not failure().transient


@pytest.mark.parametrize(
    ('cause', 'transient'),
    [
        (socket.gaierror(socket.EAI_AGAIN, 'Temporary failure in name resolution'), True),
        (OSError(errno.ENETUNREACH, 'Network is unreachable'), True),
        (TimeoutError('The handshake operation timed out'), True),
        (ssl.SSLEOFError(), True),
        (ssl.SSLCertVerificationError(), False),
        (OSError(errno.ENOSPC, 'No space left on device'), False),
        (PermissionError(errno.EACCES, 'Permission denied', 'blobs'), False),
    ],
)
def test_a_wrapped_error_is_judged_by_its_cause(cause, transient):
    error = RuntimeError('The download failed.')
    error.__cause__ = cause
    assert hub_faults.is_transient(error) == transient


@pytest.mark.slow
def test_a_download_that_breaks_off_is_taken_up_again(server):
    server.files |= CHECKPOINT
    server.broken_files = ('model.safetensors',)
    assert failure().transient
    assert list(server.cache.rglob('config.json'))
    server.broken_files = ()
    server.requested.clear()
    assert (find_folder(NAME) / 'model.safetensors').read_bytes() == b'weights'
    assert server.requested == {'model.safetensors'}


def test_a_cancel_stops_the_weights_too(server):
    server.files |= CHECKPOINT
    cancel = Cancel()
    server.on_request = lambda: 'model.safetensors' in server.requested and cancel.set()
    with pytest.raises(CanceledError):
        axvlm_ros.load(NAME, cancel=cancel)
    assert not list(server.cache.rglob('model.safetensors'))


def test_a_download_that_lacks_only_an_optional_file_is_not_taken_for_whole(server):
    server.files |= CHECKPOINT | {'audio_encoder.onnx': b'graph'}
    (find_folder(NAME) / 'audio_encoder.onnx').unlink()
    server.failures['/api/'] = 503
    with pytest.raises(ModelError, match='cannot be downloaded') as raised:
        find_folder(NAME)
    assert raised.value.transient


def leave_in_cache(server, folder):
    """As older clients leave it: with no record of the files that belong there."""
    repository = server.cache / f'models--{NAME.replace("/", "--")}'
    (repository / 'refs').mkdir(parents=True)
    (repository / 'refs/main').write_text(COMMIT)
    return shutil.copytree(folder, repository / 'snapshots' / COMMIT)


@pytest.mark.parametrize('failing', ['/api/', '/tree/'])
def test_a_partial_cache_is_completed_once_the_hub_is_back(server, tmp_path_factory, failing):
    partial = tmp_path_factory.mktemp('partial')
    (partial / 'config.json').write_text('{}')
    leave_in_cache(server, partial)
    server.files['model.safetensors'] = b'weights'
    server.failures[failing] = 520  # The client would itself retry a 503, for 23 s.
    error = failure()
    assert ('cannot be downloaded' in str(error), error.transient) == (True, True)
    server.failures.clear()
    assert 'a model of type None' in str(failure())


def test_with_the_hub_down_a_cached_package_is_retried_only_for_a_missing_file(
    server, npu, tiny_minicpm
):
    cached = leave_in_cache(server, tiny_minicpm.package())
    server.failures['/api/'] = 503
    axvlm_ros.load(NAME).close()
    shutil.copy(cached / 'siglip.axmodel', cached / 'resampler.axmodel')
    loads = npu.loads
    assert not failure().transient
    assert npu.loads > loads
    (cached / 'resampler.axmodel').unlink()
    loads = npu.loads
    assert failure().transient
    assert npu.loads == loads


def test_a_package_that_release_0_1_0_downloaded_loads_without_the_hub(server, npu, tiny_minicpm):
    cached = leave_in_cache(server, tiny_minicpm.package())
    (cached.parents[1] / f'.axvlm-{COMMIT}').touch()
    requests = []
    server.on_request = lambda: requests.append(1)
    axvlm_ros.load(NAME).close()
    assert not requests


def test_a_packages_tokenizer_is_worth_another_try(server, npu, tiny_minicpm, tmp_path):
    package = shutil.copytree(tiny_minicpm.package(), tmp_path / 'package')
    (package / 'minicpmv4_tokenizer/tokenizer.json').unlink()
    server.failures['/api/'] = 503
    assert (failure(package).transient, npu.loads) == (True, 0)
