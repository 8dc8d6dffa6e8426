"""What every family on the CPU must do, shown on a tiny random checkpoint.

A family's entry is the module `tiny_FAMILY`, which docs/adding-a-model.md describes.
"""

from collections import Counter
from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from axvlm_ros.backends.onnx import layers
from axvlm_ros.engine import Cancel, Request, Turn
from axvlm_ros.families import CPU_FAMILIES, FINDING_FAMILIES
from test.families.tiny import load, pattern
from test.ros.robot import start_robot

PICTURES = [pattern(640, 480), 255 - pattern(200, 300)]
QUESTION = 'What is in front of the door?'
STEPS = 5


@pytest.fixture(scope='module', params=sorted(set(CPU_FAMILIES.values())))
def model(request, tmp_path_factory):
    entry = import_module(f'test.families.tiny_{request.param}')
    folder = tmp_path_factory.mktemp(request.param)
    reference = entry.write(folder)
    options = getattr(entry, 'OPTIONS', {})
    with load(folder, **options) as vlm:
        counts = getattr(entry, 'PICTURE_COUNTS', (0, 1, 2))
        yield SimpleNamespace(
            name=request.param,
            vlm=vlm,
            reference=reference,
            folder=folder,
            options=options,
            picture_counts=counts,
        )


@pytest.fixture
def vlm(model):
    model.vlm.forget()
    return model.vlm


@pytest.fixture
def recorded(vlm, monkeypatch):
    """The ids that the decoder is fed, and the logits that it gives."""
    record = SimpleNamespace(ids=[], logits=[])
    embed, feed = vlm.decoder.embed, vlm.decoder.feed

    def record_ids(ids):
        record.ids += ids
        return embed(ids)

    def record_logits(chunk, cancel):
        logits = feed(chunk, cancel)
        record.logits += list(logits.copy())
        return logits

    monkeypatch.setattr(vlm.decoder, 'embed', record_ids)
    monkeypatch.setattr(vlm.decoder, 'feed', record_logits)
    return record


@pytest.fixture
def never_stopping(vlm, monkeypatch):
    """Keep an answer from ending early by chance."""
    build_prompt = vlm.family.prompt

    def banning_stops(request):
        prompt = build_prompt(request)
        return replace(prompt, banned=[*prompt.banned, *vlm.family.stop_ids])

    monkeypatch.setattr(vlm.family, 'prompt', banning_stops)


@pytest.mark.usefixtures('never_stopping')
def test_prefill_and_cached_decoding_give_the_references_logits(model, vlm, recorded, monkeypatch):
    monkeypatch.setattr(vlm, 'drafter', None)
    for count in model.picture_counts:
        vlm.forget()
        recorded.ids, recorded.logits = [], []
        pictures = PICTURES[:count]
        # Sampled, because a random model's likeliest tokens soon repeat.
        vlm.ask(pictures, QUESTION, max_tokens=STEPS, temperature=1.0, seed=count)

        prompt = list(model.reference.ids(pictures, QUESTION))
        assert recorded.ids[: len(prompt)] == prompt
        assert len(recorded.ids) == len(prompt) + STEPS - 1
        expected = model.reference.logits(pictures, recorded.ids)[-STEPS:]
        np.testing.assert_allclose(
            recorded.logits, expected, atol=2e-3, err_msg=f'{count} pictures'
        )


@pytest.mark.usefixtures('never_stopping')
def test_drafted_tokens_get_the_logits_of_decoded_ones(vlm, recorded, monkeypatch):
    settings = {'max_tokens': STEPS, 'temperature': 1.0, 'seed': 0}
    with monkeypatch.context() as patch:
        patch.setattr(vlm.decoder, 'cost', lambda start, total: total - start)  # No draft pays.
        decoded = vlm.ask(PICTURES[0], QUESTION, **settings).text, np.array(recorded.logits)
    recorded.ids, recorded.logits = [], []
    with mock.patch.object(vlm.decoder, 'feed', wraps=vlm.decoder.feed) as feed:
        assert vlm.ask(PICTURES[0], QUESTION, **settings).text == decoded[0]
    assert feed.call_count == 1
    np.testing.assert_allclose(recorded.logits, decoded[1], atol=2e-3)


def test_another_picture_of_the_same_size_changes_the_logits(vlm, recorded):
    for picture in (PICTURES[1], 255 - PICTURES[1]):
        vlm.ask(picture, QUESTION, max_tokens=1)
    assert np.abs(recorded.logits[0] - recorded.logits[1]).max() > 0.02


def test_max_tiles_lengthens_the_prompt_or_gets_a_warning(model, caplog):
    def size(max_tiles):
        with load(model.folder, max_tiles=max_tiles) as vlm:
            prompt = vlm.family.prompt(Request(QUESTION, [pattern(1280, 720)]))
            return sum(p.source.encode(Cancel()).size for p in (*prompt.inserts, *prompt.memories))

    whole = size(1)
    assert 'max_tiles' not in caplog.text
    assert (size(4) > whole) != ('max_tiles is 4, and is ignored' in caplog.text)


def test_every_matrix_can_be_in_eight_bits(model, monkeypatch):
    def embeddings(vlm):
        prompt = vlm.family.prompt(Request(QUESTION, PICTURES[1:]))
        [picture] = *prompt.inserts, *prompt.memories
        return picture.source.encode(Cancel())

    exact, yes = embeddings(model.vlm), model.vlm.check(PICTURES[1], [QUESTION])
    monkeypatch.setattr(layers, '_MIN_INT8_SIZE', 0)
    with load(model.folder, **model.options, cpu_low_memory=True) as vlm:
        error = np.linalg.norm(embeddings(vlm) - exact) / np.linalg.norm(exact)
        assert log_odds(*vlm.check(PICTURES[1], [QUESTION])) == pytest.approx(
            log_odds(*yes), abs=0.2
        )
    assert 1e-4 < error < 0.05


def test_packed_questions_equal_single_ones(vlm):
    questions = ['Is the door open?', 'Is the floor wet?', 'Is there a person in front of me?']
    packed = vlm.check(PICTURES[1], questions)
    for question, probability in zip(questions, packed, strict=True):
        vlm.forget()
        [single] = vlm.check(PICTURES[1], [question])
        assert log_odds(single) == pytest.approx(log_odds(probability), abs=1e-3)
    assert len(set(packed)) == len(questions)


def log_odds(probability):
    return np.log(probability / (1 - probability))


def test_a_follow_up_reuses_the_picture_and_gives_the_logits_of_a_fresh_start(vlm, recorded):
    history = [Turn(QUESTION, 'A door.')]
    vlm.ask(PICTURES[1], QUESTION, max_tokens=3)
    warm = vlm.ask(PICTURES[1], 'Is it open?', history=history, max_tokens=1)
    vlm.forget()
    vlm.ask(PICTURES[1], 'Is it open?', history=history, max_tokens=1)
    assert warm.usage.encode_time == 0
    np.testing.assert_allclose(recorded.logits[-2], recorded.logits[-1], atol=1e-3)


def test_the_table_knows_whether_it_finds_by_itself(model):
    assert model.vlm.finds == (model.name in FINDING_FAMILIES)


def test_typed_markers_stay_text(vlm):
    family = vlm.family
    markers = family.tokenizer.markers

    def markers_in_prompt(text):
        prompt = family.prompt(Request(text, PICTURES[1:], history=[Turn(text, text)]))
        return Counter(token for token in prompt.ids if token in markers.values())

    assert markers
    for name in markers:
        typed = f'Read {name} aloud'
        assert markers_in_prompt(typed) == markers_in_prompt('Read aloud'), name
        assert name in family.tokenizer.decode(family.prompt(Request(typed, PICTURES[1:])).ids)


@pytest.mark.parametrize('size', [(1, 1), (3000, 2), (2, 3000)])
def test_a_one_pixel_or_very_thin_picture_gets_an_answer(vlm, size):
    assert vlm.ask(pattern(*size), QUESTION, max_tokens=1).ok


def test_an_answer_keeps_to_its_json_schema(vlm):
    answer = vlm.ask(PICTURES[1], QUESTION, json_schema={'enum': ['door', 'wall']})
    assert answer.text in ('"door"', '"wall"')


def test_the_node_gives_the_same_answers(model, vlm, monkeypatch):
    monkeypatch.setenv('AXVLM_CACHE', str(model.folder / 'cache'))
    with start_robot({'model': str(model.folder), **model.options}) as robot:
        robot.camera().show(PICTURES[1])
        described = robot.ask(question=QUESTION, max_tokens=STEPS)
        decided = robot.ask(question='Is the door open?', yes_no=True)

    assert described.ok, described.error
    expected = vlm.ask(PICTURES[1], QUESTION, max_tokens=STEPS)
    assert described.text == expected.text
    assert described.usage.generated_tokens == expected.usage.generated_tokens > 0
    [yes] = vlm.check(PICTURES[1], ['Is the door open?'])
    assert decided.probabilities[0] == pytest.approx(yes, rel=1e-3)
