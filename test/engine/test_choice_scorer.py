import pytest

from test.engine.toy import Scripted, toy


def probabilities(answers, choices):
    return toy(Scripted(answers)).choose(None, 'q', choices).probabilities


def test_a_choice_is_not_penalised_for_its_length():
    answers = {' a very long corridor.': 0.6, ' lab.': 0.2, ' something else': 0.2}
    assert probabilities(answers, ['lab', 'a very long corridor']) == pytest.approx([0.25, 0.75])


def test_choices_with_a_shared_prefix_are_scored_separately():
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
