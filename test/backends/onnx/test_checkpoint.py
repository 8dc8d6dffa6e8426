"""Reading files that the safetensors library wrote, whole and damaged."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.errors import ModelError

VALUES = torch.linspace(-3, 3, 12).reshape(3, 4)
SHARDS = {'a.weight': 'one.safetensors', 'b.0.weight': 'two.safetensors'}


@pytest.fixture
def sharded(tmp_path):
    for sign, (name, file) in zip((1, -1), SHARDS.items(), strict=True):
        save_file({name: sign * VALUES}, tmp_path / file, metadata={'format': 'pt'})
    (tmp_path / 'model.safetensors.index.json').write_text(json.dumps({'weight_map': SHARDS}))
    return tmp_path


@pytest.mark.parametrize('dtype', [torch.float32, torch.float16, torch.bfloat16])
def test_every_float_type_reads_as_torch_wrote_it(tmp_path, dtype):
    save_file(
        {'w': VALUES.to(dtype), 'gate': torch.tensor(-3, dtype=dtype)}, tmp_path / 'm.safetensors'
    )
    checkpoint = Checkpoint.open(tmp_path)
    np.testing.assert_array_equal(checkpoint.floats('w', 3, 4), VALUES.to(dtype).float())
    assert checkpoint.floats('gate') == -3


@pytest.mark.parametrize(
    'dtype', [torch.bool, torch.uint8, torch.float8_e4m3fn, torch.int16, torch.int64, torch.float64]
)
def test_tensors_of_other_types_and_empty_ones_do_not_shift_their_neighbours(tmp_path, dtype):
    floats = {'single': VALUES, 'half': -VALUES.half()}
    others = {'other': torch.ones(5).to(dtype), 'empty': torch.ones(0, 4)}
    save_file(floats | others, tmp_path / 'm.safetensors')
    for name, values in floats.items():
        np.testing.assert_array_equal(Checkpoint.open(tmp_path).tensor(name, 3, 4), values)


def test_shards_are_one_checkpoint_and_unlisted_files_are_left_alone(sharded):
    (sharded / 'adapter.safetensors').write_text('not a shard')
    checkpoint = Checkpoint.open(sharded)
    np.testing.assert_array_equal((checkpoint / 'b' / '0').tensor('weight', 3, 4), -VALUES)
    assert 'weight' in checkpoint / 'a'
    assert 'bias' not in checkpoint / 'a'


def test_a_missing_or_misshapen_tensor_is_named(sharded):
    layer = Checkpoint.open(sharded) / 'a'
    with pytest.raises(ModelError, match=r"no tensor 'a\.bias'"):
        layer.tensor('bias', 3)
    with pytest.raises(ModelError, match=r"'a\.weight'.*shape \[3, 4\].*implies \[4, 3\]"):
        layer.tensor('weight', 4, 3)


def test_quantised_weights_are_refused(tmp_path):
    save_file({'w': VALUES.to(torch.int8)}, tmp_path / 'm.safetensors')
    with pytest.raises(ModelError, match=r'stored as I8\. Use the unquantised model'):
        Checkpoint.open(tmp_path).tensor('w', 3, 4)


@pytest.mark.parametrize(
    ('damage', 'message'),
    [
        (lambda data: data[:-5], r'cut short or damaged \(it has \d+ bytes; .*not fully covered'),
        (lambda data: data[:20], r'cut short or damaged \(it has 20 bytes; .*header length'),
        (lambda data: b'', 'is empty'),
        (lambda data: data[:8] + b'\xff' * 200, 'damaged .*invalid UTF-8 in header'),
        (lambda data: data.replace(b'"F32"', b'"F16"'), 'damaged .*invalid shape, data type'),
        (lambda data: b'version https://git-lfs.github.com/spec/v1\n', 'git lfs pull'),
    ],
)
def test_a_damaged_file_is_named(sharded, damage, message):
    file = sharded / 'one.safetensors'
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(ModelError, match=rf'one\.safetensors.*{message}'):
        Checkpoint.open(sharded).tensor('a.weight', 3, 4)


def test_a_missing_shard_is_named(sharded):
    (sharded / 'two.safetensors').unlink()
    with pytest.raises(ModelError, match=r'two\.safetensors is missing'):
        Checkpoint.open(sharded)


def test_a_broken_index_is_named(sharded):
    (sharded / 'model.safetensors.index.json').write_text('[]')
    with pytest.raises(ModelError, match=r'index\.json is cut short or damaged'):
        Checkpoint.open(sharded)


@pytest.mark.parametrize(
    ('text', 'message'),
    [('{"text": {}}', "has no 'width'"), ('[]', 'no JSON object'), ('{', 'cut short or damaged')],
)
def test_a_faulty_config_is_named(tmp_path, text, message):
    (tmp_path / 'config.json').write_text(text)
    with pytest.raises(ModelError, match=message):
        Config.read(tmp_path / 'config.json')['text']['width']
