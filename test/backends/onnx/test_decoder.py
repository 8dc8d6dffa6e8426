"""`OnnxDecoder` and the Llama graph, against transformers on tiny random models."""

import weakref

import numpy as np
import pytest
import torch

from axvlm_ros.backends.onnx.decoder import OnnxDecoder
from axvlm_ros.backends.onnx.decoder_graph import DecoderBuilder, Heads
from axvlm_ros.backends.onnx.llama import Llama
from axvlm_ros.engine import Cancel, LoadJob
from axvlm_ros.errors import ModelError
from test.backends.onnx.tiny import chunk_of, decoder_of, tiny_llama

IDS = np.random.default_rng(0).integers(0, 100, 600).tolist()


def expected(model, ids, **inputs):
    return model(torch.tensor([ids]), **inputs).logits[0].numpy()


def feed(decoder, *arguments, **fields):
    return decoder.feed(chunk_of(decoder, *arguments, **fields), Cancel())


def assert_close(actual, desired):
    np.testing.assert_allclose(actual, desired, atol=3e-4)


@pytest.fixture(scope='module')
def model():
    return tiny_llama()


@pytest.fixture(params=[False, True], ids=['causal', 'bidirectional'])
def decoder(request, model, tmp_path):
    return decoder_of(model, tmp_path, two_way=request.param)


def test_a_long_prompt_gives_the_logits_of_transformers(decoder, model):
    outputs = [0, 255, 599]
    assert_close(feed(decoder, IDS, outputs=outputs), expected(model, IDS)[outputs])


def test_the_kv_cache_keeps_its_contents_when_it_grows(decoder, model):
    feed(decoder, IDS[:250], outputs=[])
    steps = [feed(decoder, [IDS[at]], at)[0] for at in range(250, 262)]
    assert_close(steps, expected(model, IDS[:262])[250:])


def test_rewinding_drops_the_later_tokens(decoder, model):
    feed(decoder, IDS[:30])
    assert_close(feed(decoder, IDS[40:45], 10), expected(model, IDS[:10] + IDS[40:45])[10:])


@pytest.mark.parametrize('cached', [0, 4])
@pytest.mark.parametrize('length', [5, 200])
def test_packed_questions_do_not_attend_to_each_other(decoder, model, cached, length):
    shared, first, second = IDS[:10], IDS[10 : 10 + length], IDS[300 : 300 + length]
    ids = shared + first + second
    positions = np.r_[: 10 + length, 10 : 10 + length]
    visible = np.tri(len(ids), dtype=bool)
    visible[10 + length :, 10 : 10 + length] = False
    feed(decoder, shared)
    logits = feed(
        decoder,
        ids[cached:],
        cached,
        positions=positions[cached:],
        visible=visible[cached:, cached:],
    )
    assert_close(logits[:-length], expected(model, shared + first)[cached:])
    assert_close(logits[-length:], expected(model, shared + second)[10:])


def test_tokens_of_a_bidirectional_span_attend_to_later_ones(model, tmp_path):
    decoder = decoder_of(model, tmp_path, two_way=True)
    visible = np.tri(13, dtype=bool)
    visible[3:9, 3:9] = True
    mask = torch.tensor(np.where(visible, 0, -1e30), dtype=torch.float32)[None, None]
    logits = [*feed(decoder, IDS[:12], visible=visible[:12, :12]), *feed(decoder, IDS[12:13], 12)]
    assert_close(logits, expected(model, IDS[:13], attention_mask=mask))


@pytest.mark.parametrize('changes', [{'attention_bias': True}, {'tie_word_embeddings': True}])
def test_biases_and_a_tied_head_follow_the_config(changes, tmp_path):
    model = tiny_llama(**changes)
    assert_close(feed(decoder_of(model, tmp_path), IDS[:20]), expected(model, IDS[:20]))


@pytest.mark.parametrize('bidirectional', [False, True])
def test_each_rope_frequency_uses_its_own_position_channel(bidirectional, tmp_path):
    table = np.random.default_rng(0).normal(size=(5, 48)).astype(np.float32)
    inv_freq, position_channels = np.linspace(1, 0.1, 8), [0] * 4 + [1] * 4
    with DecoderBuilder(
        tmp_path,
        table,
        max_positions=8,
        inv_freq=inv_freq,
        position_channels=position_channels,
        bidirectional=bidirectional,
    ) as graph:
        graph.finish(graph.select_outputs(graph.attend(graph.embeddings, Heads(1, 1, 16))))
    positions = np.array([[0, 1, 2, 2, 2], [0, 0, 0, 1, 2]])
    actual = feed(OnnxDecoder(tmp_path, LoadJob(tmp_path)), range(5), positions=positions)

    rotation = np.exp(1j * positions.repeat(4, axis=0).T * inv_freq)
    query, key = (
        (table[:, at : at + 8] + 1j * table[:, at + 8 : at + 16]) * rotation for at in (0, 16)
    )
    weights = np.exp((query @ key.conj().T).real / 4) * np.tri(5)
    assert_close(actual, weights / weights.sum(axis=1, keepdims=True) @ table[:, 32:])


def test_cross_attention_inputs_reach_only_the_tokens_in_their_mask(model, tmp_path):
    class WithCrossAttention(Llama):
        def layer(self, graph, rows, weights, index):
            if index == 0:
                rows = graph.op('Add', rows, graph.input('context', np.float32, 'n', self.width))
            return super().layer(graph, rows, weights, index)

    def cross_attention_inputs(memories, mask):
        return {'context': mask.astype(np.float32) @ np.stack(memories)}

    decoder = decoder_of(model, tmp_path, WithCrossAttention, cross_attention_inputs)
    memory, mask = np.linspace(-1, 1, 48, dtype=np.float32), np.arange(300)[:, None] >= 270
    embeddings = torch.tensor(decoder.embed(IDS[:300]) + mask * memory)
    actual = feed(decoder, IDS[:300], memories=[memory], sees_memory=mask)
    assert_close(actual, model(inputs_embeds=embeddings[None]).logits[0])


def test_closing_frees_the_runtime_though_the_decoder_is_kept(model, tmp_path):
    decoder_of(model, tmp_path)
    job = LoadJob(tmp_path)
    decoder = OnnxDecoder(tmp_path, job)
    feed(decoder, IDS[:3])
    runtime = weakref.ref(decoder._session._session._sess)
    job.resources.close()
    assert runtime() is None


def test_an_id_beyond_the_vocabulary_blames_the_tokenizer(decoder):
    with pytest.raises(ModelError, match='id 100, but the model has 100 tokens'):
        decoder.embed([3, 100])


@pytest.fixture
def quantised(tmp_path, monkeypatch):
    monkeypatch.setattr('axvlm_ros.backends.onnx.layers._MIN_INT8_SIZE', 0)
    return decoder_of(tiny_llama(hidden_size=128, intermediate_size=192), tmp_path)


@pytest.mark.parametrize('count', [1, 2, 5])
def test_logits_are_the_same_to_the_bit_however_many_tokens_share_a_pass(quantised, count):
    whole = feed(quantised, IDS[:270])
    parts = [feed(quantised, IDS[at : at + count], at) for at in range(240, 270, count)]
    np.testing.assert_array_equal(np.concatenate(parts), whole[240:])


def test_nan_in_an_embedding_reaches_the_logits_through_eight_bits(quantised):
    chunk = chunk_of(quantised, IDS[:3])
    chunk.embeddings[2, 5] = np.nan
    assert not np.isfinite(quantised.feed(chunk, Cancel())[2]).all()
