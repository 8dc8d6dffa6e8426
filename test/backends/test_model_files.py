"""Every unusable file of a model folder is named, with its fault and the remedy."""

import pytest

from axvlm_ros.backends.model_files import check_file, listed_shards, read_json
from axvlm_ros.errors import ModelError


@pytest.mark.parametrize('read', [check_file, read_json])
@pytest.mark.parametrize(
    ('make', 'message'),
    [
        (lambda path: None, r'config\.json is missing\. Download it again'),
        (lambda path: path.symlink_to('no_blob'), r'config\.json is missing'),
        (lambda path: path.touch(), r'config\.json is empty\. Download it again'),
        (lambda path: path.mkdir(), r'Cannot read .*config\.json \(Is a directory\)'),
        (
            lambda path: path.write_text('version https://git-lfs.github.com/spec/v1\n'),
            r'config\.json is a Git LFS pointer.*git lfs pull',
        ),
    ],
    ids=['missing', 'broken link', 'empty', 'folder', 'lfs pointer'],
)
def test_an_unusable_file_is_named(tmp_path, read, make, message):
    make(tmp_path / 'config.json')
    with pytest.raises(ModelError, match=message):
        read(tmp_path / 'config.json')


@pytest.mark.parametrize(
    ('data', 'reason'),
    [(b'{"a": ', 'Expecting value'), (b'[]', 'no JSON object'), (b'\xff', 'utf-8')],
)
def test_a_file_that_is_no_json_object_is_named(tmp_path, data, reason):
    (tmp_path / 'config.json').write_bytes(data)
    with pytest.raises(ModelError, match=rf'config\.json is cut short or damaged .*{reason}'):
        read_json(tmp_path / 'config.json')


@pytest.mark.parametrize('text', ['{}', '{"weight_map": []}', '{"weight_map": {"w": 1}}'])
def test_an_index_without_a_weight_map_is_named(tmp_path, text):
    (tmp_path / 'model.safetensors.index.json').write_text(text)
    with pytest.raises(ModelError, match=r'index\.json .*no readable weight_map'):
        listed_shards(tmp_path)


def test_a_file_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / 'config.json').open('wb') as file:
        file.truncate(3 * 10**9)
    with pytest.raises(ModelError, match='3,000,000,000 bytes, and the limit is 67,108,864'):
        read_json(tmp_path / 'config.json')


def test_in_the_hubs_cache_the_file_to_delete_is_named(tmp_path):
    (tmp_path / 'blobs').mkdir()
    (tmp_path / 'blobs/1a2b').write_text('[' * 10**5)
    (tmp_path / 'config.json').symlink_to('blobs/1a2b')
    with pytest.raises(ModelError, match=f'config.json .* damaged .*delete {tmp_path}/blobs/1a2b'):
        read_json(tmp_path / 'config.json')
