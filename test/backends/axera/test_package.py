"""A package's fault is named after as few graphs as possible have been loaded."""

import os
import pickle
import shutil
import zipfile

import numpy as np
import pytest
import torch
from ml_dtypes import bfloat16

import axvlm_ros
from axvlm_ros.backends import hub
from axvlm_ros.backends.axera.files import check_package_file, map_embeddings, read_torch_tensors
from axvlm_ros.errors import ModelError
from test.simulator.axmodel import layer_groups, write_axmodel

pytest_plugins = ['test.simulator.fixtures']

LAYER = 'minicpm-v-4_axmodel/llama_p320_l{}_together.axmodel'
POST = 'minicpm-v-4_axmodel/llama_post.axmodel'
FILES = [LAYER.format(2), POST, 'siglip.axmodel', 'embed_tokens.pth']
TABLE = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.fixture
def package(tiny_minicpm, tmp_path):
    return shutil.copytree(tiny_minicpm.package(), tmp_path / 'package')


@pytest.fixture
def assert_refused(npu, package):
    def check(message, loads=0, **options):
        with pytest.raises(ModelError, match=message):
            axvlm_ros.load(package, **options)
        assert npu.loads == loads

    return check


@pytest.mark.parametrize('index', [0, 1, 2])
def test_a_missing_layer_is_named(package, assert_refused, index):
    (package / LAYER.format(index)).unlink()
    assert_refused(f'lacks layer {index} of 3')


def test_without_a_config_the_family_knows_how_many_layers_it_has(package, assert_refused):
    (package / 'minicpmv4_tokenizer/config.json').unlink()
    assert_refused(r'lacks layer 3, 4, .* 31 of 32')


@pytest.mark.parametrize(
    ('name', 'message'),
    [
        (POST, r'llama_post\.axmodel is missing'),
        ('resampler.axmodel', 'has no resampler'),
        ('embed_tokens.pth', 'has no embedding table'),
    ],
)
def test_a_missing_part_is_named(package, assert_refused, name, message):
    (package / name).unlink()
    assert_refused(message)


def test_a_package_with_no_layers_is_refused(package, assert_refused):
    shutil.rmtree(package / 'minicpm-v-4_axmodel')
    assert_refused('has no layers for the AX650')


def test_two_builds_are_not_mixed(package, assert_refused):
    shutil.copytree(package / 'minicpm-v-4_axmodel', package / 'int4')
    assert_refused(r'several builds \(int4/llama_p320_\*, minicpm')


@pytest.mark.parametrize('name', [*FILES, 'minicpmv4_tokenizer/tokenizer.json'])
def test_an_lfs_pointer_is_named(package, assert_refused, name):
    (package / name).write_text('version https://git-lfs.github.com/spec/v1\noid sha256:0\n')
    assert_refused(f'{name} is a Git LFS pointer')


@pytest.mark.parametrize(('fraction', 'fault'), [(0, 'empty'), (0.99, 'cut short')])
@pytest.mark.parametrize('name', FILES)
def test_a_truncated_file_is_named(package, assert_refused, name, fraction, fault):
    data = (package / name).read_bytes()
    (package / name).write_bytes(data[: int(len(data) * fraction)])
    assert_refused(f'{name} is {fault}')


@pytest.mark.parametrize('data', [b'AXERA', b'\x08\x01\x3f\xff', b'\x08\x01\x3a' + b'\xff' * 12])
def test_an_axmodel_in_an_unknown_format_is_left_to_the_driver(package, assert_refused, data):
    (package / LAYER.format(0)).write_bytes(data)
    check_package_file(package / LAYER.format(0))
    assert_refused(r'The NPU cannot load .*l0_together')


def test_an_embedding_table_of_another_size_is_named_after_one_layer(package, assert_refused):
    torch.save(torch.nn.Embedding(496, 128), package / 'embed_tokens.pth')
    assert_refused('has 63,488 values, but the graphs need 496 rows of 256', loads=2)


@pytest.mark.parametrize(
    ('name', 'input_shape', 'output_shapes', 'message', 'loads'),
    [
        (POST, (1, 1, 128), {'output': (1, 1, 496)}, 'but the layers are 256 wide', 2),
        (POST, (1, 1, 256), {'indices': (1, 1)}, 'without --post_topk', 2),
        (LAYER.format(0), (1, 1, 256), {'output': (1, 1, 256)}, 'is no attention layer', 1),
        ('siglip.axmodel', (1, 3, 448, 448), {'output': (1, 1024, 32)}, 'not a strip', 4),
        ('resampler.axmodel', (1, 1024, 16), {'output': (1, 64, 256)}, r'1024, 16\], not', 4),
        ('resampler.axmodel', (1, 1024, 32), {'output': (1, 64, 128)}, 'are 256 wide', 4),
    ],
)
def test_a_graph_that_does_not_fit_is_named(
    package, assert_refused, name, input_shape, output_shapes, message, loads
):
    outputs = {output: (bfloat16, shape) for output, shape in output_shapes.items()}
    write_axmodel(package / name, [({'input': (bfloat16, input_shape)}, outputs)], {})
    assert_refused(f'{name} .*{message}', loads)


def test_a_layer_from_another_build_is_named(package, assert_refused):
    write_axmodel(package / LAYER.format(1), layer_groups(256, 64, 320, [511], [0]), {})
    assert_refused(r'l1_together\.axmodel has other shapes than llama_p320_l0', loads=5)


def test_a_damaged_size_in_a_config_is_named(package, assert_refused):
    path = package / 'minicpmv4_tokenizer/config.json'
    path.write_text(path.read_text().replace('"image_size": 980', '"image_size": 1'))
    assert_refused(r'minicpmv4_tokenizer/config\.json has the image_size 1')


def test_another_models_tokenizer_is_refused(package, assert_refused):
    path = package / 'minicpmv4_tokenizer/tokenizer.json'
    path.write_text(path.read_text().replace('"id": 10,', '"id": 73441,'))
    assert_refused('the id 73,441, but the model has 496 tokens', loads=4)


def test_offline_a_missing_tokenizer_can_be_supplied(
    package, assert_refused, tmp_path, monkeypatch
):
    def offline(name, *_):
        raise ModelError(f'No network to fetch {name}.')

    monkeypatch.setattr(hub, 'fetch', offline)
    moved = (package / 'minicpmv4_tokenizer/tokenizer.json').rename(tmp_path / 'tokenizer.json')
    assert_refused('the one of openbmb/MiniCPM-V-4 cannot be downloaded.*set `tokenizer`')
    for given in (moved, tmp_path):
        with axvlm_ros.load(package, tokenizer=str(given)) as vlm:
            assert vlm.ask(None, max_tokens=2).usage.generated_tokens == 2


@pytest.mark.parametrize(
    ('name', 'save'),
    [
        ('embed_tokens.weight.npy', lambda path: np.save(path, TABLE)),
        ('embed_tokens.weight.float32.bin', TABLE.tofile),
        ('embed_tokens.weight.bfloat16.bin', TABLE.astype(bfloat16).tofile),
        ('embed_tokens.pth', lambda path: torch.save(torch.tensor(TABLE).half(), path)),
    ],
)
def test_every_embedding_format_is_mapped_and_refused_when_truncated(tmp_path, name, save):
    save(tmp_path / name)
    values = map_embeddings(tmp_path / name)
    assert isinstance(values, np.memmap)
    assert values.astype(np.float32).tolist() == list(range(12))
    (tmp_path / f'cut_{name}').write_bytes((tmp_path / name).read_bytes()[:-1])
    with pytest.raises(ModelError, match='cut short or damaged'):
        map_embeddings(tmp_path / f'cut_{name}')


def test_nothing_in_a_torch_file_is_run(tmp_path):
    class RunsCode:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / 'ran'),)

    torch.save([RunsCode(), torch.tensor(TABLE)], tmp_path / 'table.pth')
    [values] = read_torch_tensors(tmp_path / 'table.pth')
    assert values.tolist() == list(range(12))
    assert not (tmp_path / 'ran').exists()


def test_a_torch_file_without_floats_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / 'table.pth', 'w') as archive:
        archive.writestr('table/data.pkl', pickle.dumps('torch LongStorage'))
    with pytest.raises(ModelError, match=r"floating-point type, found \['LongStorage'\]"):
        read_torch_tensors(tmp_path / 'table.pth')


def test_a_flipped_bit_in_a_torch_file_is_found(tmp_path):
    torch.save(torch.tensor(TABLE), tmp_path / 'table.pth')
    data = bytearray((tmp_path / 'table.pth').read_bytes())
    data[data.index(TABLE.tobytes()) + 7] ^= 1
    (tmp_path / 'table.pth').write_bytes(data)
    with pytest.raises(ModelError, match=r'table\.pth is cut short or damaged \(Bad CRC'):
        map_embeddings(tmp_path / 'table.pth')


@pytest.mark.parametrize(
    ('old', 'new'),
    [(b'<f4', b'<i4'), (b'<f4', b'<f2'), (b'(3, 4)', b'(3, 4 '), (b'\x93NUMPY', b'PK\x03\x04  ')],
)
def test_a_damaged_npy_header_is_named(tmp_path, old, new):
    np.save(path := tmp_path / 'table.npy', TABLE)
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(ModelError, match=r'table\.npy is cut short or damaged'):
        map_embeddings(path)
