import pytest

from axvlm_ros import Turn
from axvlm_ros.engine import DEFAULT_QUESTION, Request
from axvlm_ros.engine.description import DESCRIBE, ENOUGH_WORDS, TOO_MANY_WORDS
from test.engine.toy import Oracle, Scripted, toy
from test.pictures import RED, plain

LONG_SENTENCE = 'A ' * ENOUGH_WORDS + 'cup.'


@pytest.mark.parametrize(
    'typed',
    [
        DEFAULT_QUESTION,
        '  what IS in  front of me ',
        "What's in front of me?",
        'What\N{RIGHT SINGLE QUOTATION MARK}s in front of me ?!',
        'whats infront of me\n',
    ],
)
def test_the_default_question_asks_for_a_description_however_it_is_typed(typed):
    vlm = toy(Oracle({DESCRIBE: 'A man at a desk.'}))
    answer = vlm.ask(plain(RED), typed)
    assert (answer.question, answer.text) == (typed, 'A man at a desk.')


@pytest.mark.parametrize(
    'settings',
    [
        {'question': 'What is in front of me on the table?'},
        {'question': 'What is in front of the man?'},
        {'question': 'What is in front of me? 用中文'},
        {'yes_no': True},
        {'choices': ['door', 'wall']},
        {'locate': True},
    ],
)
def test_any_other_request_keeps_its_question(settings):
    request = Request(**settings)
    assert request.question in toy().wording(request)


def test_a_family_words_the_description_in_its_own_way():
    vlm = toy(Oracle({'Caption it.': 'A man.'}))
    vlm.family.wording = lambda request: 'Caption it.' if request.wants_description else ''
    assert (vlm.wording(Request()), vlm.ask(plain(RED)).text) == ('Caption it.', 'A man.')


@pytest.mark.parametrize(
    ('said', 'kept'),
    [
        (f'{LONG_SENTENCE} It is red. It is', LONG_SENTENCE),
        ('A cup. It is red. A door.', 'A cup. It is red. A door.'),
        ('A ' * 30 + 'St. Louis cup 3.5 m off. More', 'A ' * 30 + 'St. Louis cup 3.5 m off.'),
        ('A ' * 30 + 'sign, "Stop." More', 'A ' * 30 + 'sign, "Stop."'),
        ('a b, ' * 40, 'a b, ' * (TOO_MANY_WORDS // 2 - 1) + 'a b.'),
    ],
)
def test_a_description_ends_with_a_whole_sentence_once_it_is_long_enough(said, kept):
    pieces = []
    answer = toy(Scripted({said: 1})).answer(Request(max_tokens=150), on_piece=pieces.append)
    assert (answer.text, answer.finish_reason) == (kept, 'stop')
    assert ''.join(pieces) == kept
    assert max(len(piece.split()) for piece in pieces) == 1


def test_the_answer_to_another_question_runs_on():
    said = f'{LONG_SENTENCE} It is red.'
    assert toy(Scripted({said: 1})).ask(None, 'Describe it in detail.').text == said


def test_a_small_max_tokens_cuts_a_description():
    answer = toy(Scripted({LONG_SENTENCE: 1})).ask(None, max_tokens=5)
    assert (answer.text, answer.finish_reason) == ('A A A', 'length')


@pytest.mark.parametrize('settings', [{}, {'question': 'Is there a cat?', 'yes_no': True}])
def test_a_follow_up_reuses_the_whole_prompt_of_the_turn_before(small_vlm, settings):
    request = Request(pictures=[plain(RED)], max_tokens=4, **settings)
    first = small_vlm.answer(request)
    history = [Turn(small_vlm.wording(request), first.text)]
    second = small_vlm.ask(plain(RED), 'Why?', history=history, max_tokens=1)
    assert second.usage.reused_tokens >= first.usage.prompt_tokens


def test_a_callers_turn_may_hold_the_default_question_as_typed(small_vlm):
    def usage(question):
        history = [Turn(question, 'A cat.')]
        return small_vlm.ask(plain(RED), 'Why?', history=history, max_tokens=1).usage

    as_asked = usage(small_vlm.wording(Request()))
    assert usage("what's in front of me").reused_tokens == as_asked.prompt_tokens - 1
