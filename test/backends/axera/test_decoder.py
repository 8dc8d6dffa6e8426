"""The tiny MiniCPM-V-4's language model on the simulator, against transformers."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import axvlm_ros
from axvlm_ros.engine import Cancel, Chunk, Request
from axvlm_ros.errors import BadRequestError, CanceledError, ModelError, NotReadyError
from test.simulator.npu import PROVIDERS, assert_close

pytest_plugins = ['test.simulator.fixtures']

IDS = np.random.default_rng(0).integers(11, 490, 1023).tolist()
SMALL = {'chunk': 32, 'decode': (95,), 'prefill': (0, 32)}


@pytest.fixture(scope='module')
def expected(tiny_minicpm):
    return tiny_minicpm.reference.logits([], IDS)


def feed(vlm, start, end, outputs=None, ids=IDS, cancel=None):
    embeddings, positions = vlm.decoder.embed(ids[start:end]), np.arange(start, end)[None]
    chunk = Chunk(start, embeddings, positions, outputs or [end - start - 1])
    return vlm.decoder.feed(chunk, cancel or Cancel())


def groups_run(npu):
    """The shape group of each forward pass (three layers) since the last call."""
    groups = [group for operation, group in npu.runs if operation == 'layer'][::3]
    npu.runs.clear()
    return groups


@pytest.mark.parametrize('in_place', [False, True], ids=['appended', 'in_place'])
@pytest.mark.parametrize('prefill', [(0,), (0, 320)], ids=['as_published', 'two_groups'])
def test_logits_match_around_the_chunks_edges(npu, tiny_minicpm, expected, prefill, in_place):
    with axvlm_ros.load(tiny_minicpm.package(prefill=prefill, in_place=in_place)) as vlm:
        two_chunks = [1, 2] if 320 in prefill else [1] + [0] * 320
        for length, groups in {319: [1], 320: [1], 321: [1, 0], 640: two_chunks}.items():
            groups_run(npu)
            assert_close(feed(vlm, 0, length), expected[length - 1])
            assert groups_run(npu) == groups
            assert_close(feed(vlm, length, length + 1), expected[length])


@pytest.mark.parametrize('in_place', [False, True], ids=['appended', 'in_place'])
def test_the_cache_fills_to_its_last_token_and_no_further(npu, tiny_minicpm, expected, in_place):
    with axvlm_ros.load(tiny_minicpm.package(prefill=(0, 320, 640), in_place=in_place)) as vlm:
        assert_close(feed(vlm, 0, 1023, outputs=[1021, 1022]), expected[1021:])
        with pytest.raises(BadRequestError, match='1024 tokens exceed the 1023'):
            feed(vlm, 1023, 1024, ids=[*IDS, 5])


@pytest.mark.parametrize(
    ('in_place', 'column'), [(False, 'the last column'), (True, 'the column of its position')]
)
def test_the_mask_layout_is_found_and_logged(npu, tiny_minicpm, caplog, in_place, column):
    caplog.set_level(logging.INFO, 'axvlm_ros')
    with axvlm_ros.load(tiny_minicpm.package(**SMALL, in_place=in_place)) as vlm:
        assert vlm.facts['decode mask'].startswith(f'the new token is {column} (error ')
    assert f'Decode mask: the new token is {column}' in caplog.text


@pytest.mark.parametrize('mode', ['device', 'host'])
@pytest.mark.parametrize('provider', PROVIDERS)
def test_prefill_continues_from_any_length_between_its_shape_groups(
    npu, tiny_minicpm, expected, provider, mode
):
    package = tiny_minicpm.package(chunk=32, decode=(255, 63, 127), prefill=(0, 64, 100))
    with axvlm_ros.load(package, npu_provider=provider, npu_kv_cache=mode) as vlm:
        assert vlm.decoder.capacity == 255
        for start, end, groups in [
            (0, 45, [3, 4]),
            (13, 62, [4, 4]),
            (62, 63, [1]),
            (63, 64, [2]),
            (64, 134, [4, 5, 5, 0, 0]),
        ]:
            feed(vlm, start, min(start + 20, end), ids=IDS[::-1])  # Tokens to be overwritten.
            groups_run(npu)
            assert_close(feed(vlm, start, end, outputs=range(end - start)), expected[start:end])
            assert groups_run(npu) == groups


@pytest.mark.parametrize('prefill', [(0,), (0, 320)])
@pytest.mark.parametrize('in_place', [False, True], ids=['appended', 'in_place'])
def test_a_few_packed_tokens_are_decoded_only_with_the_appended_mask(
    npu, tiny_minicpm, in_place, prefill
):
    prefix, branches = IDS[:3], [IDS[3:4], IDS[4:8]]
    ids, positions = IDS[:8], np.array([[0, 1, 2, 3, 3, 4, 5, 6]])
    visible = np.tri(8, dtype=bool)
    visible[4:, 3] = False
    with axvlm_ros.load(tiny_minicpm.package(prefill=prefill, in_place=in_place)) as vlm:
        feed(vlm, 0, 3)
        groups_run(npu)
        kept = vlm.decoder.worth_keeping(3, 8)
        inputs = vlm.decoder.embed(ids[kept:]), positions[:, kept:]
        chunk = Chunk(kept, *inputs, [3 - kept, 7 - kept], visible[kept:, kept:])
        logits = vlm.decoder.feed(chunk, Cancel())
    assert_close(logits, [tiny_minicpm.reference.logits([], prefix + b)[-1] for b in branches])
    assert (0 in groups_run(npu)) != in_place


def test_a_build_with_no_prefill_decodes_the_prompt(npu, tiny_minicpm, expected):
    with axvlm_ros.load(tiny_minicpm.package(decode=(63,), prefill=())) as vlm:
        assert vlm.facts['KV cache'] == 'device'
        assert_close(feed(vlm, 0, 20), expected[19])


@pytest.mark.parametrize(
    ('prefill', 'cached', 'total', 'kept'),
    [
        ((0,), 75, 100, 0),
        ((0,), 95, 100, 95),
        ((0,), 400, 450, 400),
        ((0, 320), 330, 500, 320),
    ],
)
def test_a_prefix_is_kept_only_where_that_is_faster(
    npu, tiny_minicpm, prefill, cached, total, kept
):
    with axvlm_ros.load(tiny_minicpm.package(prefill=prefill)) as vlm:
        assert vlm.decoder.worth_keeping(cached, total) == kept


@pytest.mark.parametrize('mode', ['device', 'host'])
def test_cancel_stops_between_layers_and_keeps_the_prefix(npu, tiny_minicpm, expected, mode):
    with axvlm_ros.load(tiny_minicpm.package(**SMALL), npu_kv_cache=mode) as vlm:
        feed(vlm, 0, 10)
        cancel = Cancel()
        npu.runs.clear()
        npu.before_run.append(lambda *_: cancel.set())
        with pytest.raises(CanceledError):
            feed(vlm, 10, 60, ids=IDS[::-1], cancel=cancel)
        assert len(npu.runs) == 1
        assert_close(feed(vlm, 10, 20), expected[19])


@pytest.mark.parametrize('mode', ['device', 'host'])
def test_nan_from_one_request_does_not_reach_the_next(npu, tiny_minicpm, expected, mode):
    with axvlm_ros.load(tiny_minicpm.package(**SMALL), npu_kv_cache=mode) as vlm:
        nans = Chunk(0, np.full((30, 256), np.nan, np.float32), np.arange(30)[None], [29])
        assert np.isnan(vlm.decoder.feed(nans, Cancel())).all()
        feed(vlm, 0, 5)
        assert_close(feed(vlm, 5, 6), expected[5])


def test_bidirectional_attention_across_chunks_is_refused(npu, tiny_minicpm):
    with axvlm_ros.load(tiny_minicpm.package(**SMALL)) as vlm:
        inputs = vlm.decoder.embed(IDS[:40]), np.arange(40)[None]
        with pytest.raises(ModelError, match='beyond its chunk'):
            vlm.decoder.feed(Chunk(0, *inputs, [39], np.ones((40, 40), bool)), Cancel())


@pytest.mark.parametrize('mode', ['device', 'host'])
@pytest.mark.parametrize(
    ('provider', 'call'), [('board', 'AX_ENGINE_RunGroupIOSync'), ('card', 'axclrtEngineExecute')]
)
def test_a_failed_run_fails_only_its_own_request(npu, tiny_minicpm, provider, call, mode):
    package = tiny_minicpm.package(**SMALL)
    with axvlm_ros.load(package, npu_provider=provider, npu_kv_cache=mode) as vlm:
        text = vlm.ask(None, 'What?', max_tokens=8).text
        npu.fail(call, after=7)
        with pytest.raises(ModelError, match=r'to run .*axvlm doctor'):
            vlm.ask(None, 'Is it?', max_tokens=8)
        assert vlm.ask(None, 'What?', max_tokens=8).text == text


@pytest.mark.parametrize('provider', PROVIDERS)
def test_other_threads_may_ask_and_close(npu, tiny_minicpm, expected, provider):
    vlm = axvlm_ros.load(tiny_minicpm.package(**SMALL), npu_provider=provider)
    with ThreadPoolExecutor(1) as thread:
        assert_close(thread.submit(feed, vlm, 0, 9).result(), expected[8])
    with ThreadPoolExecutor(1) as thread:
        thread.submit(vlm.close).result()


@pytest.mark.parametrize('provider', PROVIDERS)
def test_closing_waits_for_the_pass_that_is_running(npu, tiny_minicpm, provider):
    vlm, running = axvlm_ros.load(tiny_minicpm.package(), npu_provider=provider), threading.Event()
    npu.before_run.append(lambda *_: running.set())
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(vlm.answer, Request('What?', max_tokens=900))
        assert running.wait(60)
        vlm.close()
        with pytest.raises(NotReadyError, match='closed'):
            answer.result()
