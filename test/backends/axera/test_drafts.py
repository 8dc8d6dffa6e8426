"""Speculative decoding on the simulator: the graphs that run, and the logits that they give."""

import pytest

import axvlm_ros
from axvlm_ros.engine.drafter import Draft, Lookup
from axvlm_ros.engine.sampler import Sampler
from test.simulator.npu import assert_close

pytest_plugins = ['test.simulator.fixtures']

TOKENS, LAYERS = 20, 3
ANSWER = list(range(100, 100 + TOKENS))
DECODE, FIRST_CHUNK, LATER_CHUNK = range(3)


@pytest.fixture(params=[False, True], ids=['appended', 'in_place'])
def passes(request, npu, tiny_minicpm, monkeypatch):
    """Call it to answer, and get the shape group of each pass.

    The model is made to say `ANSWER`, as random weights leave near-ties for rounding to decide.
    """
    build = {'chunk': 64, 'decode': (127,), 'prefill': (0, 64), 'in_place': request.param}
    reference = tiny_minicpm.reference
    expected = reference.logits([], reference.ids([], 'What?') + ANSWER[:-1])[-TOKENS:]

    def answer():
        logits = []
        monkeypatch.setattr(
            Sampler, 'sample', lambda _, row: logits.append(row) or ANSWER[len(logits) - 1]
        )
        npu.runs.clear()
        vlm.ask(None, 'What?', max_tokens=TOKENS)
        assert_close(logits, expected)
        assert sum(operation == 'post' for operation, _ in npu.runs) == TOKENS
        return [group for operation, group in npu.runs if operation == 'layer'][::LAYERS]

    with axvlm_ros.load(tiny_minicpm.package(**build)) as vlm:
        yield answer


def propose(monkeypatch, tokens, *, after, probability):
    """Draft the rest of `tokens`, only once `after` of them are generated."""

    def draft(lookup):
        rest = tokens[after:] if len(lookup._answer) == after else []
        return Draft(rest, [probability] * len(rest))

    monkeypatch.setattr(Lookup, 'draft', draft)


def test_a_repeated_answer_takes_one_chunk(passes):
    assert passes() == [FIRST_CHUNK] + [DECODE] * (TOKENS - 1)
    assert passes() == [FIRST_CHUNK]


def test_an_unlikely_draft_fills_spare_rows_and_its_wrong_part_costs_no_run(passes, monkeypatch):
    propose(monkeypatch, [*ANSWER[:4], *[300] * 10], after=0, probability=0.05)
    assert passes() == [FIRST_CHUNK] + [DECODE] * (TOKENS - 5)


@pytest.mark.parametrize(
    ('probability', 'later'), [(0.9, [LATER_CHUNK]), (0.05, [DECODE] * (TOKENS - 2))]
)
def test_a_chunk_of_its_own_goes_only_to_a_draft_that_pays(passes, monkeypatch, probability, later):
    propose(monkeypatch, ANSWER, after=2, probability=probability)
    assert passes() == [FIRST_CHUNK, DECODE, *later]
