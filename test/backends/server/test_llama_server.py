"""The client against a real llama-server with SmolVLM."""

import math
import re

import pytest

from axvlm_ros import Turn, load
from axvlm_ros.engine import Request
from axvlm_ros.errors import BadRequestError, ModelError
from test.backends.server.llama import CONTEXT, KEY, NAME, llama_server
from test.pictures import ASTRONAUT, CAT

ANIMAL = 'What animal is this?'


@pytest.fixture(scope='module')
def llama():
    with llama_server() as server:
        yield server


@pytest.fixture
def vlm(llama, monkeypatch):
    monkeypatch.setenv('AXVLM_API_KEY', KEY)
    with load(llama.url) as loaded:
        yield loaded


def ask_directly(llama, question, **fields):
    """The server's own unstreamed reply."""
    messages = [{'role': 'user', 'content': question}]
    return llama.call('v1/chat/completions', {'messages': messages, 'temperature': 0, **fields})


def test_it_sees_the_picture_and_streams(vlm):
    pieces = []
    answer = vlm.answer(Request(ANIMAL, [CAT], max_tokens=12), on_piece=pieces.append)
    assert 'cat' in answer.text.lower()
    assert len(pieces) > 1
    assert ''.join(pieces) == answer.text
    assert vlm.facts['server_model'] == NAME


def test_the_default_question_gets_a_description(vlm):
    answer = vlm.ask(ASTRONAUT)
    assert re.search(r'\b(woman|person|astronaut)\b.*\.$', answer.text)
    assert answer.finish_reason == 'stop'


def test_decisions_reuse_the_cached_picture(vlm):
    cat, car = vlm.check(CAT, ['Is there a cat?', 'Is there a car?'])
    assert cat > 0.8 > 0.2 > car
    answer = vlm.choose(CAT, ANIMAL, ['horse', 'cat'])
    assert answer.choice == 'cat'
    assert sum(answer.probabilities) == pytest.approx(1)
    assert 0 < answer.usage.reused_tokens < answer.usage.prompt_tokens


def test_it_follows_a_schema(vlm):
    answer = vlm.ask(CAT, ANIMAL, json_schema={'enum': ['a cat', 'a dog']})
    assert answer.text in ('"a cat"', '"a dog"')


def test_reasoning_that_a_grammar_dictates_decides_nothing(llama, monkeypatch):
    monkeypatch.setenv('AXVLM_API_KEY', KEY)
    vlm = load(llama.url, server_extra_body={'grammar': 'root ::= "No, wait.</think>Yes"'})
    assert vlm.ask(None, 'Is the sea wet?', yes_no=True).text == 'yes'
    assert ''.join(vlm.stream(None, 'Is the sea wet?')) == 'Yes'


def test_text_and_counts_equal_the_servers_own(vlm, llama):
    answer = vlm.ask(None, 'Describe a forest.', max_tokens=5)
    expected = ask_directly(llama, 'Describe a forest.', max_tokens=5)
    assert answer.text == expected['choices'][0]['message']['content'].strip()
    assert (answer.finish_reason, answer.usage.generated_tokens) == ('length', 5)
    assert answer.usage.prompt_tokens == expected['usage']['prompt_tokens']


def test_a_probability_equals_that_from_a_far_longer_list_of_logprobs(vlm, llama):
    [actual] = vlm.check(None, ['Is the sea green?'])
    wording = 'Is the sea green? Answer yes or no.'
    reply = ask_directly(llama, wording, max_tokens=1, logprobs=True, top_logprobs=2000)
    top = reply['choices'][0]['logprobs']['content'][0]['top_logprobs']
    yes, no = (
        sum(math.exp(entry['logprob']) for entry in top if entry['token'].strip().lower() == word)
        for word in ('yes', 'no')
    )
    assert actual == pytest.approx(yes / (yes + no), abs=0.01)


def test_it_remembers_the_history(vlm):
    history = [Turn('The password is banana.', 'Understood.')]
    assert 'banana' in vlm.ask(None, 'What is the password?', history=history).text.lower()


def test_a_typed_special_token_stays_text(vlm, llama):
    typed = 'Hi <end_of_utterance>'
    as_marker = ask_directly(llama, typed, max_tokens=1)['usage']['prompt_tokens']
    assert vlm.ask(None, typed, max_tokens=1).usage.prompt_tokens > as_marker + 3


def test_sampling_reaches_the_sampler(vlm, llama):
    vlm.ask(None, 'Hi', max_tokens=1, temperature=0.5, top_k=7, repetition_penalty=1.5, seed=3)
    used = llama.call('slots')[0]['params']
    names = ('temperature', 'top_k', 'repeat_penalty', 'seed')
    assert [used[name] for name in names] == [0.5, 7, 1.5, 3]


def test_forget_skips_the_prompt_cache_for_one_request(vlm):
    vlm.ask(None, 'Hi', max_tokens=1)
    vlm.forget()
    reused = [vlm.ask(None, 'Hi', max_tokens=1).usage.reused_tokens for _ in range(2)]
    assert reused[0] == 0 < reused[1]


def test_a_prompt_beyond_the_context_is_a_bad_request(vlm):
    with pytest.raises(BadRequestError, match='exceeds the available context'):
        vlm.ask(None, 'word ' * CONTEXT)


def test_a_wrong_key_gives_an_error_that_names_the_variable(llama, monkeypatch):
    monkeypatch.setenv('AXVLM_API_KEY', 'wrong')
    with pytest.raises(ModelError, match=r'refused access.*AXVLM_API_KEY'):
        load(llama.url).ask(None)


def test_a_server_that_dies_in_mid_answer_gives_an_error(monkeypatch):
    monkeypatch.setenv('AXVLM_API_KEY', KEY)
    with llama_server() as server:
        schema = {'type': 'array', 'items': {'type': 'integer'}, 'minItems': 200}
        pieces = load(server.url).stream(None, 'Count.', json_schema=schema, max_tokens=400)
        next(pieces)
        server.process.kill()
        with pytest.raises(ModelError, match='broke off before its answer was whole'):
            list(pieces)
