import pytest
from hypothesis import given
from hypothesis import strategies as st

from axvlm_ros.engine import Cancel, Request
from test.engine.toy import Mixer, Scripted, toy
from test.pictures import RED, plain

words = st.text('abAB ', min_size=1, max_size=4).filter(str.strip)


def probabilities(answers, choices):
    return toy(Scripted(answers)).choose(None, 'q', choices).probabilities


def test_a_long_choice_is_not_held_against_its_length():
    answers = {' a very long corridor.': 0.6, ' lab.': 0.2, ' something else': 0.2}
    assert probabilities(answers, ['lab', 'a very long corridor']) == pytest.approx([0.25, 0.75])


def test_choices_that_start_alike_are_told_apart():
    answers = {' red': 0.1, ' red.': 0.1, ' red box': 0.5, ' red ball': 0.3}
    found = probabilities(answers, ['red', 'red box', 'red ball'])
    assert found == pytest.approx([0.2, 0.5, 0.3], abs=1e-5)


def test_a_choice_gains_nothing_from_other_answers_that_start_like_it():
    answers = {' the kitchen': 0.79, ' the moon': 0.01, ' office': 0.2}
    assert probabilities(answers, ['the moon', 'office']) == pytest.approx([1 / 21, 20 / 21], 1e-4)


def test_spellings_are_summed():
    answers = {' Yes': 0.2, ' yes': 0.2, 'Yes': 0.2, 'yes': 0.1, ' No': 0.3}
    assert toy(Scripted(answers)).check(None, ['q']) == pytest.approx([0.7])


def test_below_min_confidence_the_choice_is_empty():
    vlm = toy(Scripted({'Yes': 0.55, 'No': 0.45}))
    assert vlm.ask(None, 'q', yes_no=True).choice == ''
    assert vlm.ask(None, 'q', yes_no=True, min_confidence=0.5).choice == 'yes'


def test_many_questions_take_one_look_and_one_pass():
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
