import pytest

from axvlm_ros.engine import Prompt
from axvlm_ros.engine.cache_entry import prompt_entries
from axvlm_ros.engine.drafter import MAX_ANSWERS, MAX_DRAFT_TOKENS, Draft, Drafter


def start(drafter, question, answer=''):
    lookup = drafter.start(prompt_entries(Prompt(list(question.encode()))))
    for token in answer.encode():
        lookup.advance(token)
    return lookup


def drafted(lookup):
    return bytes(lookup.draft().tokens).decode()


def test_with_no_match_there_is_no_draft():
    assert drafted(start(Drafter(), 'Q')) == drafted(start(Drafter(), 'Q', 'new')) == ''


def test_the_prompt_is_continued_up_to_its_end():
    assert drafted(start(Drafter(), 'Read: exit', 'ex')) == 'it'


def test_an_answer_starts_as_the_latest_one_to_the_same_question_did():
    drafter = Drafter()
    for question, answer in [('Q', 'old'), ('Q', 'new'), ('R', 'its')]:
        start(drafter, question, answer)
    assert drafted(start(drafter, 'Q')) == 'new'


def test_the_longest_match_beats_the_latest():
    drafter = Drafter()
    start(drafter, 'Q', 'abc12')
    start(drafter, 'R', 'xbc34')
    assert drafted(start(drafter, 'S', '-abc')) == '12'


def test_a_draft_picks_up_again_after_a_difference():
    drafter = Drafter()
    start(drafter, 'Q', 'a red box')
    assert drafted(start(drafter, 'Q', 'a tan b')) == 'ox'


def test_guesses_that_keep_failing_become_less_likely():
    drafter = Drafter()
    start(drafter, 'Q', 'a')
    [before] = start(drafter, 'Q').draft().probabilities
    for letter in 'ba' * 30:
        start(drafter, 'Q', letter)
    assert start(drafter, 'Q').draft().probabilities[0] < before / 2


def test_what_is_kept_and_drafted_is_bounded():
    drafter = Drafter()
    start(drafter, 'Q', 'x' * 100)
    assert drafted(start(drafter, 'Q')) == 'x' * MAX_DRAFT_TOKENS
    for _ in range(MAX_ANSWERS):
        start(drafter, 'R', 'y')
    assert 'x' not in drafted(start(drafter, 'Q'))


@pytest.mark.parametrize(
    ('cost', 'count'),
    [
        (lambda n: 1 + n, 0),
        (lambda n: 1 + 0.3 * n, 2),
        (lambda n: 4, 4),
        (lambda n: min(1 + n, 2.5), 4),
        (lambda n: min(1 + n, 3), 0),
    ],
    ids=['token by token', 'a cost a row', 'spare rows', 'a cheap chunk', 'a dear chunk'],
)
def test_only_as_much_is_checked_as_pays(cost, count):
    assert len(Draft([1, 2, 3, 4], [0.9, 0.5, 0.2, 0.1]).worth_checking(cost)) == count
