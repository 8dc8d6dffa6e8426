"""Questions that are packed into one decoder pass."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from axvlm_ros.engine import Cancel, Request
from test.engine.toy import Mixer, toy
from test.pictures import RED, plain

words = st.text('abAB ', min_size=1, max_size=4).filter(str.strip)


def test_many_questions_take_one_encoding_and_one_decoder_pass():
    vlm = toy()
    assert len(vlm.check(plain(RED), [f'Is it {n}?' for n in range(3)])) == 3
    assert (vlm.family.encoded, len(vlm.decoder.chunks)) == (1, 1)


@given(
    questions=st.lists(words, min_size=1, max_size=5),
    choices=st.lists(words, min_size=2, max_size=3, unique_by=lambda c: c.strip().lower()),
    reach=st.sampled_from([10, 90, 4096]),
    two_way=st.booleans(),
)
def test_packed_questions_equal_those_asked_alone(questions, choices, reach, two_way):
    requests = [Request(question, [plain(RED)], choices=choices) for question in questions]
    vlm = toy(Mixer(reach=reach), two_way=two_way)
    vlm.ask(plain(RED), questions[-1], max_tokens=2)
    for request, packed in zip(requests, vlm.decide(requests, Cancel()), strict=True):
        alone = toy(Mixer(reach=1), two_way=two_way).answer(request)
        assert packed.probabilities == pytest.approx(alone.probabilities, abs=1e-4)
        assert sum(packed.probabilities) == pytest.approx(1)
