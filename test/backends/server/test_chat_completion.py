"""How the events of each kind of server are read."""

import pytest

from axvlm_ros.engine import Request
from axvlm_ros.errors import BadRequestError
from test.backends.server.scripted import (
    DONE,
    answer,
    counts,
    ends,
    says,
)


def test_a_vllm_stream_gives_trimmed_pieces_and_usage(vlm, server):
    last = says('.\n') | {'usage': None}
    last['choices'][0]['finish_reason'] = 'stop'
    usage = counts(80, 4, prompt_tokens_details={'cached_tokens': 64})
    server.replies = [[says('', role='assistant'), says(' A '), says('door'), last, usage, DONE]]
    pieces = []
    result = vlm.answer(Request('What?'), on_piece=pieces.append)
    assert pieces == ['A', ' door', '.']
    assert (result.question, result.text, result.finish_reason) == ('What?', 'A door.', 'stop')
    usage = result.usage
    assert (usage.prompt_tokens, usage.reused_tokens, usage.generated_tokens) == (80, 64, 4)
    assert min(usage.prefill_time, usage.decode_time) > 0


def test_a_lone_surrogate_in_the_answer_is_replaced(vlm, server):
    server.replies = [answer('a\ud83d')]
    assert vlm.ask(None).text.encode() == b'a?'


@pytest.mark.parametrize(
    'reasoning',
    [
        [says(None, reasoning_content='Hm.')],
        [says(None, reasoning='Hm.')],
        [says('\n<th'), says('ink>Hm.</'), says('think>\n\n')],
    ],
)
def test_reasoning_is_not_part_of_the_answer(vlm, server, reasoning):
    server.replies = [[*reasoning, *answer('A', ' door')], [*reasoning, ends('length'), DONE]]
    assert list(vlm.stream(None)) == ['A', ' door']
    with pytest.raises(BadRequestError, match=r'on reasoning. Raise max_tokens'):
        vlm.ask(None)
