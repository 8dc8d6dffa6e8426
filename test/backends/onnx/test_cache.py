"""The conversion cache, with real processes that race, die and run out of disk space."""

import hashlib
import json
import multiprocessing
import os
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from axvlm_ros.backends.onnx import cache
from axvlm_ros.backends.onnx.cache import cache_folder, converted
from axvlm_ros.backends.onnx.graph import GraphBuilder
from axvlm_ros.engine import LoadJob
from axvlm_ros.errors import CanceledError, ModelError

TIMEOUT = 60
SPAWN = multiprocessing.get_context('spawn')


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.setenv('AXVLM_CACHE', str(tmp_path / 'cache'))
    (tmp_path / 'model').mkdir()
    save_file({'w': np.arange(4, dtype=np.float32)}, tmp_path / 'model/model.safetensors')
    (tmp_path / 'model/config.json').write_text('{}')
    return LoadJob(tmp_path / 'model')


def copy(checkpoint, folder):
    (folder / 'w').write_bytes(checkpoint.tensor('w', 4).tobytes())


def must_not_convert(checkpoint, folder):
    raise AssertionError('The model was converted again.')


def content(entry):
    return np.fromfile(entry / 'w', np.float32).tolist()


def entries():
    return [path for path in (cache_folder() / 'onnx').iterdir() if path.is_dir()]


def convert_slowly(source, pipe):
    def convert(checkpoint, folder):
        (folder / 'partial').write_text('half')
        pipe.send('halfway')
        pipe.recv()
        copy(checkpoint, folder)

    converted(LoadJob(source), 'copy', convert)


@pytest.fixture
def other_process(job):
    """Another process, halfway through the conversion until something is sent to it."""
    ours, theirs = SPAWN.Pipe()
    process = SPAWN.Process(target=convert_slowly, args=(job.folder, theirs))
    process.start()
    assert ours.poll(TIMEOUT)
    yield process, ours
    process.kill()
    process.join()


def on_waiting(monkeypatch, action):
    """Call `action` when the cache says that it waits for the lock."""
    monkeypatch.setattr(cache.logger, 'info', lambda text, *_: 'Waiting' in text and action())


def test_a_model_is_converted_once(job):
    entry = converted(job, 'copy', copy)
    assert converted(job, 'copy', must_not_convert) == entry
    assert content(entry) == [0, 1, 2, 3]


@pytest.mark.parametrize(('saturates', 'recipe'), [(False, 'copy'), (True, 'copy, in pairs')])
def test_an_entry_written_by_release_0_1_is_still_used(job, monkeypatch, saturates, recipe):
    monkeypatch.setattr(cache.int8, 'saturates', lambda: saturates)
    source = job.folder.resolve()
    entry = (
        cache_folder() / 'onnx' / hashlib.sha256(f'{source}\0{recipe}'.encode()).hexdigest()[:20]
    )
    entry.mkdir(parents=True)
    (entry / 'w').write_bytes(b'old')
    inputs = {f.name: [f.stat().st_size, f.stat().st_mtime_ns] for f in source.iterdir()}
    manifest = {'format': 3, 'recipe': recipe, 'source': str(source), 'inputs': inputs}
    (entry / 'manifest.json').write_text(json.dumps(manifest | {'sizes': {'w': 3}}))
    assert converted(job, 'copy', must_not_convert) == entry


@pytest.mark.parametrize('is_damaged', [False, True])
def test_an_entry_without_checksums_gets_them_if_its_graphs_load(job, is_damaged):
    conversions = []

    def convert(checkpoint, folder):
        conversions.append(folder)
        with GraphBuilder(folder / 'w.onnx') as graph:
            graph.output('y', graph.op('Neg', graph.input('x', np.float32, 1)))

    entry = converted(job, 'graph', convert)
    sound = {file: file.read_bytes() for file in entry.iterdir()}
    manifest = json.loads(sound[entry / 'manifest.json'])
    del manifest['checksums']
    (entry / 'manifest.json').write_text(json.dumps(manifest))
    if is_damaged:
        (entry / 'w.onnx').write_bytes(sound[entry / 'w.onnx'].replace(b'Neg', b'Nex'))
    converted(job, 'graph', convert)
    assert len(conversions) == 1 + is_damaged
    assert {file: file.read_bytes() for file in entry.iterdir()} == sound


def test_each_recipe_has_its_own_entry(job):
    assert converted(job, 'copy', copy) != converted(job, 'copy again', copy)


def test_new_weights_replace_the_entry(job):
    converted(job, 'copy', copy)
    save_file({'w': np.ones(4, np.float32)}, job.folder / 'model.safetensors')
    os.utime(job.folder / 'model.safetensors', (1, 1))
    assert content(converted(job, 'copy', copy)) == [1, 1, 1, 1]
    assert len(entries()) == 1


@pytest.mark.parametrize(
    'change',
    [
        lambda source, entry: (source / 'config.json').write_text('{"new": 1}'),
        lambda source, entry: (entry / 'w').write_bytes(b'cut'),
        lambda source, entry: np.float32([0, 1, 2, -3]).tofile(entry / 'w'),
        lambda source, entry: (entry / 'w').unlink(),
        lambda source, entry: (entry / 'manifest.json').write_text('{'),
    ],
    ids=['new config', 'cut file', 'flipped bit', 'lost file', 'cut manifest'],
)
def test_a_stale_or_damaged_entry_is_not_trusted(job, change):
    change(job.folder, converted(job, 'copy', copy))
    with pytest.raises(AssertionError, match='converted again'):
        converted(job, 'copy', must_not_convert)
    assert content(converted(job, 'copy', copy)) == [0, 1, 2, 3]


def test_a_second_process_waits_and_uses_the_first_ones_entry(job, other_process, monkeypatch):
    on_waiting(monkeypatch, lambda: other_process[1].send('go on'))
    assert content(converted(job, 'copy', must_not_convert)) == [0, 1, 2, 3]


def test_a_killed_conversion_leaves_no_lock_and_no_partial_files(job, other_process, monkeypatch):
    on_waiting(monkeypatch, other_process[0].kill)
    entry = converted(job, 'copy', copy)
    assert content(entry) == [0, 1, 2, 3]
    assert entries() == [entry]
    assert not (entry / 'partial').exists()


def test_waiting_can_be_canceled(job, other_process, monkeypatch):
    on_waiting(monkeypatch, job.cancel.set)
    with pytest.raises(CanceledError):
        converted(job, 'copy', must_not_convert)


def test_a_canceled_conversion_stops_at_the_next_tensor(job):
    job.cancel.set()
    with pytest.raises(CanceledError):
        converted(job, 'copy', copy)
    assert entries() == []


@pytest.mark.skipif(not Path('/dev/full').exists(), reason='needs /dev/full')
def test_a_full_disk_is_named_and_the_partial_entry_removed(job):
    def fill(checkpoint, folder):
        (folder / 'big.weights').symlink_to('/dev/full')
        with GraphBuilder(folder / 'big.onnx') as graph:
            graph.constant(np.zeros(1 << 16))

    with pytest.raises(ModelError, match=r'No space left on device.*AXVLM_CACHE'):
        converted(job, 'copy', fill)
    assert entries() == []
    assert content(converted(job, 'copy', copy)) == [0, 1, 2, 3]


def test_a_cache_that_cannot_be_made_is_named(job, monkeypatch):
    monkeypatch.setenv('AXVLM_CACHE', str(job.folder / 'config.json'))
    with pytest.raises(ModelError, match=r'Cannot write.*config\.json.*AXVLM_CACHE'):
        converted(job, 'copy', copy)


def test_the_default_folder_follows_xdg(monkeypatch, tmp_path):
    monkeypatch.delenv('AXVLM_CACHE', raising=False)
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path))
    assert cache_folder() == tmp_path / 'axvlm_ros'


@pytest.mark.parametrize('other', [{}, {'decoder': 99}], ids=['release 0.1', 'later'])
def test_a_decoder_of_another_format_is_built_again_in_its_place(job, other):
    def convert(text):
        return lambda _, folder: (folder / 'decoder.json').write_text(text)

    entry = converted(job, 'decoder', convert('old'))
    manifest = json.loads((entry / 'manifest.json').read_text())
    del manifest['decoder']  # Release 0.1 compares every key, so it does not take ours either.
    (entry / 'manifest.json').write_text(json.dumps(manifest | other))
    assert converted(job, 'decoder', convert('new')) == entry
    assert (entry / 'decoder.json').read_text() == 'new'
    assert converted(job, 'decoder', must_not_convert) == entry
