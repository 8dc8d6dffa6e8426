"""Reasoning that is marked in the content, however the stream is cut."""

import pytest

from axvlm_ros.backends.server.markers import AnswerText, opens_reasoning

PAIRS = [
    ('<think>', '</think>'),
    ('<thinking>', '</thinking>'),
    ('<seed:think>', '</seed:think>'),
    ('◁think▷', '◁/think▷'),
    ('[THINK]', '[/THINK]'),
    ('<|channel>thought\n', '<channel|>'),
    ('<|channel|>analysis<|message|>', '<|end|><|start|>assistant<|channel|>final<|message|>'),
    ('<|START_THINKING|>', '<|END_THINKING|><|START_RESPONSE|>'),
]


def texts_of(content, **known):
    """The final texts, over every size of chunk."""
    found = set()
    for size in range(1, len(content) + 1):
        answer = AnswerText(**known)
        for start in range(0, len(content), size):
            answer.add_content(content[start : start + size])
        answer.flush()
        assert ''.join(answer.pieces) == answer.text
        found.add(answer.text)
    return found


@pytest.mark.parametrize(('opener', 'closer'), PAIRS)
def test_only_what_follows_the_closing_marker_is_the_answer(opener, closer):
    assert texts_of(f'\n{opener}No, a cat?{closer}\n\nA dog. ') == {'A dog.'}
    assert texts_of(f'No, a cat?\n{closer}A dog.') == {'A dog.'}
    assert texts_of(f'{opener}No, a cat?') == {''}


@pytest.mark.parametrize(
    ('content', 'text'),
    [
        ('Hm.</think>Or?</think>A dog.', 'A dog.'),
        ('<think>Not [/THINK] yet.</think>A dog.', 'A dog.'),
        ('A dog.<think>Or not?</think> It sits.', 'A dog. It sits.'),
        ('<reasoning>A cat?</reasoning>A dog.', 'A dog.'),
        ('It shows <reasoning> and a cat', 'It shows <reasoning> and a cat'),
        ('It shows </thought> and a cat', 'It shows </thought> and a cat'),
        ('It is <|begin_of_box|>a dog<|end_of_box|>.', 'It is a dog.'),
        ('<think>Hm.</think><answer>A dog.</answer>', 'A dog.'),
        ('<answer>A dog.</answer>', '<answer>A dog.</answer>'),
        ('[1, 2] <b> 1 < 2 <th', '[1, 2] <b> 1 < 2 <th'),
    ],
)
def test_markers_go_and_other_brackets_stay(content, text):
    assert texts_of(content) == {text}


@pytest.mark.parametrize('content', ['I am in <think> tags.</think>A dog.', 'Hm.</thought>A dog.'])
def test_expected_reasoning_ends_at_any_closer(content):
    assert texts_of(content, expects_reasoning=True) == {'A dog.'}


@pytest.mark.parametrize(
    'around', ['%s', '[THINK]Hm.[/THINK]%s', '<|begin_of_box|>%s<|end_of_box|>']
)
@pytest.mark.parametrize('text', ['{"text": "</thinking>"}', '["<think>", "[THINK]"]'])
def test_json_under_a_schema_is_not_filtered(around, text):
    assert texts_of(around % text, under_schema=True) == {text}


@pytest.mark.parametrize(
    ('ending', 'opens'),
    [
        ('<think>\n', True),
        ('<|channel>thought\n', True),
        ('<think>\n\n</think>\n\n', False),
        ('', False),
    ],
)
def test_a_template_may_open_the_reasoning(ending, opens):
    assert opens_reasoning(f'<|im_start|>assistant\n{ending}') is opens
