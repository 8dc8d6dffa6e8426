"""Audio clips: their features, their placeholder ids, and the encoder's embeddings."""

import re
from itertools import groupby

import numpy as np
import pytest
import torch
from transformers import SeamlessM4TFeatureExtractor

from axvlm_ros.backends.onnx.graph import GraphBuilder
from axvlm_ros.engine import Request, Turn
from axvlm_ros.errors import BadRequestError, ModelError
from axvlm_ros.families.mllama.audio import extract_features
from axvlm_ros.families.mllama.family import audio_placeholder_ids
from test.families import tiny_mllama
from test.families.tiny import first_logits, golden, load, pattern
from test.families.tiny_mllama import HIDDEN_SIZE

GOLDEN = golden('mllama')
PROJECTION = np.random.default_rng(0).normal(0, 0.1, (160, HIDDEN_SIZE)).astype(np.float32)


def chirp(samples):
    n = np.arange(samples)
    tone = 0.4 * np.sin(2 * np.pi * (200 + 1500 * n / 16000) * n / 16000)
    return (tone + 0.05 * (n * n % 1009 / 504.5 - 1)).astype(np.float32)


def reference_features(clip):
    found = SeamlessM4TFeatureExtractor()(clip, sampling_rate=16000, return_tensors='np')
    return found['input_features'][0], found['attention_mask'][0]


def write_encoder(folder, *, features='input_features', masked=True, hidden_size=HIDDEN_SIZE):
    """Projects every third step, and zeroes one that the mask calls padding."""
    with GraphBuilder(folder / 'audio_encoder.onnx') as graph:
        x = graph.input(features, np.float32, 1, 'steps', 160)
        if masked:
            mask = graph.op('Cast', graph.input('attention_mask', np.int64, 1, 'steps'), to=1)
            x = graph.op('Mul', x, graph.op('Unsqueeze', mask, [-1]))
        x = graph.op('Slice', x, [2], [10**6], [1], [3])
        graph.output('tokens', graph.op('MatMul', x, PROJECTION[:, :hidden_size]))


@pytest.fixture(scope='module')
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp('audio')
    return folder, tiny_mllama.write(folder)


@pytest.fixture
def folder(model):
    (model[0] / 'audio_encoder.onnx').unlink(missing_ok=True)
    return model[0]


@pytest.fixture
def vlm(folder):
    write_encoder(folder)
    with load(folder, max_tiles=0) as loaded:
        yield loaded


@pytest.mark.parametrize('case', GOLDEN['filterbank'], ids=lambda case: str(case['samples']))
def test_features_equal_the_golden_ones(case):
    features, mask = extract_features(chirp(case['samples']))
    assert (list(features.shape), mask.sum()) == (case['shape'], case['valid_rows'])
    expected = case['row_0_every_10th'], case['last_row_every_10th']
    np.testing.assert_allclose(features[[0, -1], ::10], expected, atol=1e-3)


@pytest.mark.parametrize('samples', [720, 879, 880, 16_001])
def test_features_equal_those_of_transformers(samples):
    clip = np.random.default_rng(samples).uniform(-1, 1, samples).astype(np.float32)
    for actual, expected in zip(extract_features(clip), reference_features(clip), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_silence_has_finite_features():
    np.testing.assert_allclose(extract_features(np.zeros(560, np.float32))[0], 0, atol=1e-6)


@pytest.mark.parametrize('case', GOLDEN['audio_ids'])
def test_placeholders_equal_the_golden_ones(case):
    numbers = re.findall(r'<\|audio_(\d+)\|>', case['expanded_text'])
    counts = [numbers.count(str(number)) for number in range(1, 50)]
    assert audio_placeholder_ids(counts) == [token for token in case['input_ids'] if token < 0]


@pytest.mark.parametrize('pictures', [[], [pattern(64, 48)]])
def test_the_encoders_embeddings_fill_the_placeholders(vlm, model, pictures):
    clips, reference = [chirp(4000), chirp(8000)[::-1]], model[1]
    ids = vlm.family.prompt(Request('What?', pictures, audio=clips)).ids
    assert [(k, len(list(run))) for k, run in groupby(ids) if k < 0] == [(-1, 4), (-2, 8)]
    assert reference.tokenizer.decode(ids[ids.index(-2) + 8 :]).startswith('What?')
    embeddings = [
        (x * mask[:, None])[2::3] @ PROJECTION for x, mask in map(reference_features, clips)
    ]
    expected = reference.logits(pictures, ids, torch.tensor(np.concatenate(embeddings)).float())[-1]
    np.testing.assert_allclose(
        first_logits(vlm, pictures, 'What?', audio=clips), expected, atol=2e-3
    )


def test_the_cache_tells_clips_apart_and_serves_a_follow_up(vlm):
    first = vlm.ask(None, 'What?', audio=[chirp(4000)], max_tokens=1).usage
    same, other = (
        vlm.ask(None, 'Why?', audio=[clip], history=[Turn('What?', 'A bell.')], max_tokens=1).usage
        for clip in (chirp(4000), chirp(4000)[::-1])
    )
    assert same.reused_tokens >= first.prompt_tokens - 1 > other.reused_tokens + 4


def test_an_encoder_need_not_take_a_mask(folder):
    write_encoder(folder, masked=False)
    with load(folder) as vlm:
        assert vlm.ask(None, 'What?', audio=[chirp(4000).astype(float)], max_tokens=1).ok


@pytest.mark.parametrize(
    ('audio', 'words'),
    [
        ([chirp(4000)] * 50, '50 clips; give a list of 49 at most'),
        (chirp(4000), '4,000 clips; give a list'),
        ([np.zeros((4000, 2))], r'shape \[4000, 2\].*mono'),
        ([np.zeros(4000, np.int16)], 'floats from -1 to 1, not int16'),
        ([chirp(559)], '559 samples'),
        ([np.zeros(121 * 16000, np.float32)], 'to 120 s'),
        ([np.full(4000, np.nan)], 'NaN'),
    ],
)
def test_bad_audio_is_refused(vlm, audio, words):
    with pytest.raises(BadRequestError, match=words):
        vlm.ask(None, 'What?', audio=audio)


def test_a_folder_without_an_encoder_takes_no_audio(folder):
    with load(folder) as vlm, pytest.raises(BadRequestError, match='takes no audio'):
        vlm.ask(None, 'What?', audio=[chirp(4000)])


@pytest.mark.parametrize(
    ('fault', 'words'),
    [
        ({'features': 'mel'}, 'takes mel.*input_features'),
        ({'hidden_size': 5}, r'shape \[1, 4, 5\]'),
    ],
)
def test_an_encoder_that_does_not_fit_is_named(folder, fault, words):
    write_encoder(folder, **fault)
    with pytest.raises(ModelError, match=words), load(folder) as vlm:
        vlm.ask(None, 'What?', audio=[chirp(4000)])
