"""SigLIP 2's towers against transformers: on a tiny random model, and with the real weights."""

import shutil
from contextlib import ExitStack

import numpy as np
import pytest
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoTokenizer, SiglipModel

from axvlm_ros.engine import Cancel, LoadJob, Options
from axvlm_ros.engine.options import DEFAULT_FINDER
from axvlm_ros.errors import BadRequestError, ModelError
from axvlm_ros.finder.cpu import CpuSiglip
from axvlm_ros.loading import find_folder
from test.finder.tiny import VOCABULARY, write_tiny_siglip
from test.pictures import CAT, COFFEE


def unit(tensor):
    return torch.nn.functional.normalize(tensor, dim=-1).numpy()


@torch.no_grad()
def assert_equal_pictures(ours, model, picture, pixels):
    output = model.vision_model(pixels)
    alone = model.vision_model.head(output.last_hidden_state[0][:, None])
    patches = ours.embed_patches(picture, Cancel())
    np.testing.assert_allclose(patches.reshape(alone.shape), unit(alone), atol=2e-4)
    pooled = ours.embed_picture(picture, Cancel())
    np.testing.assert_allclose(pooled, unit(output.pooler_output)[0], atol=2e-5)


@torch.no_grad()
def assert_equal_sentences(ours, model, sentence, ids):
    expected = unit(model.text_model(torch.tensor([ids])).pooler_output)[0]
    np.testing.assert_allclose(ours.embed_sentence(sentence, Cancel()), expected, atol=2e-5)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv('AXVLM_CACHE', str(tmp_path / 'cache'))


@pytest.fixture(scope='module')
def real():
    folder = find_folder(DEFAULT_FINDER)
    with ExitStack() as resources:
        ours = CpuSiglip(LoadJob(folder, Options(), resources=resources))
        yield ours, SiglipModel.from_pretrained(folder).eval(), folder


def test_a_tiny_model_equals_transformers(tmp_path, cache):
    model = write_tiny_siglip(tmp_path)
    ours = CpuSiglip(LoadJob(tmp_path))
    resized = np.array(Image.fromarray(CAT).resize((56, 56), Image.Resampling.BILINEAR))
    assert_equal_pictures(
        ours, model, CAT, torch.tensor(resized).permute(2, 0, 1)[None] / 127.5 - 1
    )
    ids = [VOCABULARY.index(token) for token in [*'a <eos>', '<eos>']]
    assert_equal_sentences(ours, model, 'A <eos>', ids + [0] * (64 - len(ids)))


@pytest.mark.parametrize('picture', [CAT, COFFEE], ids=['cat', 'coffee'])
def test_the_real_weights_equal_transformers_on_every_patch(real, picture):
    ours, model, folder = real
    pixels = AutoImageProcessor.from_pretrained(folder)(picture, return_tensors='pt').pixel_values
    assert_equal_pictures(ours, model, picture, pixels)


def test_the_real_weights_equal_transformers_on_text(real):
    ours, model, folder = real
    tokenizer = AutoTokenizer.from_pretrained(folder)
    for sentence in (
        'a photo of a Fire Extinguisher.',
        'a photo of 灭火器.',
        "l'échelle 🪜 no. 42",
    ):
        ids = tokenizer(sentence.lower(), padding='max_length', max_length=64).input_ids
        assert_equal_sentences(ours, model, sentence, ids)


def test_a_sentence_that_would_be_cut_short_is_refused(real):
    with pytest.raises(BadRequestError, match='tokens, and the finder reads 64'):
        real[0].embed_sentence('1' * 64, Cancel())


def test_the_name_follows_the_weights_and_not_their_folder(tmp_path, cache):
    write_tiny_siglip(tmp_path / 'one')
    write_tiny_siglip(tmp_path / 'other', seed=1)
    shutil.copytree(tmp_path / 'one', tmp_path / 'copy')
    one, copy, other = (CpuSiglip(LoadJob(tmp_path / n)).name for n in ('one', 'copy', 'other'))
    assert one == copy != other


def test_weights_that_give_nan_are_an_error_and_not_an_absent_thing(tmp_path, cache):
    model = write_tiny_siglip(tmp_path / 'model')
    model.vision_model.post_layernorm.bias[0] = float('nan')
    model.save_pretrained(tmp_path / 'model')
    with pytest.raises(ModelError, match='model give NaN or infinite vectors'):
        CpuSiglip(LoadJob(tmp_path / 'model')).embed_patches(CAT, Cancel())
