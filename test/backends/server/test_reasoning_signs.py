import pytest

from axvlm_ros.backends.server import reasoning_signs as signs


def test_only_whole_words_of_a_name_count():
    named = ['Kimi-VL-A3B-Thinking-2506', 'deepseek-r1:8b', 'Qwen/QVQ-72B', 'phi_reasoning', 'qwq']
    others = ['r10', 'tour1', 'rethinking', 'grok-4-non-reasoning', 'Qwen3-VL-Instruct']
    assert list(filter(signs.is_named_for_reasoning, named + others)) == named


@pytest.mark.parametrize('text', ['Okay, the', 'Hmm.', 'Got it, so', 'The user wants', '嗯对'])
def test_reasoning_is_held_from_its_start(text):
    assert signs.opens_like_reasoning(text)
    assert all(signs.may_open_like_reasoning(text[:n]) for n in range(1, len(text)))


@pytest.mark.parametrize(
    'text',
    [
        *('A', 'Thoughtful woman', 'Yes, it is red', 'No, but there is a chair', 'Well-lit'),
        *('The user is holding', 'Let meat rest', 'HMS Victory', 'Okay, here is', 'The door'),
    ],
)
def test_ordinary_answers_are_not(text):
    assert not signs.may_open_like_reasoning(text)
