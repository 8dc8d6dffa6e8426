import numpy as np
import pytest
import torch

from axvlm_ros.engine import Cancel, Request
from axvlm_ros.errors import BadRequestError, ModelError
from test.families import tiny, tiny_minicpmv

HD = tiny.pattern(1280, 720)


@pytest.fixture(scope='module')
def checkpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp('minicpmv')
    return folder, tiny_minicpmv.write(folder)


def embeddings(folder, **options):
    with tiny.load(folder, **options) as vlm:
        [insert] = vlm.family.prompt(Request(pictures=[HD])).inserts
        return insert.source.encode(Cancel())


def test_a_picture_is_sliced_only_on_request_and_its_embeddings_equal_the_references(checkpoint):
    folder, reference = checkpoint
    expected = reference.image_embeddings(HD)
    assert len(expected) == 7 * 64
    np.testing.assert_allclose(embeddings(folder), expected[:64], atol=1e-3)
    np.testing.assert_allclose(embeddings(folder, max_tiles=9), expected, atol=1e-3)


@pytest.mark.parametrize('version', [2.6, 4.5])
def test_other_versions_are_refused_by_name(tmp_path, version):
    tiny.save(tmp_path, tiny_minicpmv.CONFIG | {'version': version}, {'unread': torch.zeros(1)})
    with pytest.raises(ModelError, match=f'MiniCPM-V {version}.*openbmb/MiniCPM-V-4'):
        tiny.load(tmp_path)


def test_another_resolution_is_refused_and_not_ignored(checkpoint):
    with pytest.raises(BadRequestError, match='cpu_resolution is 224, but MiniCPM-V-4'):
        tiny.load(checkpoint[0], cpu_resolution=224)
