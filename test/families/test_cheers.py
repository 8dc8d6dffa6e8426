import json

import numpy as np
import pytest
import tokenizers
from tokenizers import pre_tokenizers

from axvlm_ros.engine import Cancel, JsonTokenizer, Request, Turn
from axvlm_ros.families.cheers import processing
from axvlm_ros.families.cheers.family import Cheers
from axvlm_ros.families.cheers.processing import APPENDED_MARKERS, IMAGE, IMAGE_GEN
from test.families import tiny, tiny_cheers

GOLDEN = tiny.golden('umm')
PICTURE = tiny.pattern(64, 48)

QWEN_WORDS = {
    '.': 13, '?': 30, 'A': 32, '\n': 198, ' a': 264, ' is': 374, ' are': 525, 'user': 872,
    ' red': 2518, 'You': 2610, 'What': 3838, ' ahead': 8305, 'system': 8948, ' cup': 10525,
    ' helpful': 10950, ' assistant': 17847, 'assistant': 77091,
}  # fmt: skip
QWEN_MARKERS = {
    '<|endoftext|>': 151643, '<|im_start|>': 151644, '<|im_end|>': 151645, '<|file_sep|>': 151664,
}  # fmt: skip


def word_tokenizer(path, words, splitter, markers):
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(words))
    tokenizer.pre_tokenizer = splitter
    added = [{'content': name, 'id': number} for name, number in markers.items()]
    path.write_text(json.dumps(json.loads(tokenizer.to_str()) | {'added_tokens': added}))
    return JsonTokenizer(path, APPENDED_MARKERS)


@pytest.fixture
def qwen(tmp_path):
    """The part of Qwen2's vocabulary that the golden prompts use."""
    splitter = pre_tokenizers.Split(tokenizers.Regex(r' ?\w+|\W'), 'isolated')
    return word_tokenizer(tmp_path / 'tokenizer.json', QWEN_WORDS, splitter, QWEN_MARKERS)


@pytest.fixture
def family(qwen):
    return Cheers(qwen, lambda image, cancel: image)


@pytest.mark.parametrize('case', GOLDEN['cases'] + GOLDEN['reference_bugs'])
def test_placeholders_and_the_generation_marker_equal_upstreams_without_its_faults(tmp_path, case):
    vocabulary = GOLDEN['stub_vocab']
    words = {word: number for word, number in vocabulary.items() if word not in APPENDED_MARKERS}
    stub = word_tokenizer(tmp_path / 'stub.json', words, pre_tokenizers.WhitespaceSplit(), {})
    texts = [[stub.markers.get(word, f'{word} ') for word in text.split()] for text in case['text']]

    batch = [
        processing.encode_prompt(stub, text, add_im_start=case['add_im_start_id']) for text in texts
    ]

    if case in GOLDEN['cases']:
        masked = zip(case['input_ids'], case['attention_mask'], strict=True)
        assert batch == [ids[: sum(mask)] for ids, mask in masked]
    else:
        marked = [[*text.split(), '<im_start>'] for text in case['text']]
        assert batch == [[vocabulary[word] for word in text] for text in marked]
    times = [
        time for ids in batch for time in processing.flow_timesteps(ids, np.random.default_rng(0))
    ]
    assert ['random' if 0 <= time < 1 else time for time in times] == (case['t'] or [])


@pytest.mark.parametrize('case', GOLDEN['images'], ids=lambda case: str(case['width']))
def test_preprocessed_images_equal_upstreams(case):
    picture = tiny.pattern(case['width'], case['height'])
    for placeholder, mode in ((IMAGE, 'understanding'), (IMAGE_GEN, 'generation')):
        means = processing.preprocess(picture, 512, placeholder).mean(axis=(0, 1)) / 255
        np.testing.assert_allclose(means, case[f'{mode}_channel_means'], atol=1e-3)
    rows, columns, _ = processing.preprocess(np.full_like(picture, 255), 512).nonzero()
    content = [columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]
    assert content == case['content_left_top_width_height']


def test_the_prompt_equals_upstreams_and_only_the_picture_is_bidirectional(family):
    expected = GOLDEN['real_tokenizer'][0]['input_ids']
    first = expected.index(IMAGE)

    prompt = family.prompt(Request('What is ahead?', [PICTURE]))

    assert prompt.ids == expected[:first] + [151665] * 256 + expected[first + 1 :]
    assert [insert.rows for insert in prompt.inserts] == [range(first, first + 256)]
    assert prompt.two_way == [range(first, first + 256)]
    assert family.stop_ids == (151645, 151643)


def test_text_only_input_follows_a_fixed_noise_picture_with_causal_attention(family):
    *text, generation_marker = GOLDEN['real_tokenizer'][1]['input_ids']

    prompt, again = (family.prompt(Request('A red cup.')) for _ in range(2))

    assert prompt.ids[256:] == text
    assert generation_marker in prompt.banned
    assert not prompt.two_way
    [insert] = prompt.inserts
    assert insert.rows == range(256)
    assert insert.source == again.inserts[0].source
    assert insert.source.encode(Cancel()).std() > 40


def test_earlier_turns_come_between_the_pictures_and_the_question(family):
    asked = family.prompt(Request('What is ahead?', [PICTURE])).ids
    history = [Turn('What is ahead?', 'A red cup.')]
    ids = family.prompt(Request('What?', [PICTURE], history=history)).ids
    answer, question = [32, 2518, 10525, 13], [872, 198, 3838, 30]
    turn = [151645, 198, 151644]
    assert ids == asked + answer + turn + question + turn + [77091, 198]


def test_a_model_that_wants_to_generate_a_picture_answers_in_text(tmp_path):
    reference = tiny_cheers.write(tmp_path)
    tensors = reference.upstream_tensors()
    start = reference.tokenizer.token_to_id('<im_start>')
    prompt = reference.ids([PICTURE], 'Draw a cup.')
    likeliest = reference.logits([PICTURE], prompt)[-1].argmax()
    head = tensors['lm_head.weight'] = tensors['lm_head.weight'].clone()
    head[start] = 8 * head[likeliest]
    tiny.save(tmp_path, tiny_cheers.CONFIG, tensors)
    with tiny.load(tmp_path) as vlm:
        answer = vlm.ask(PICTURE, 'Draw a cup.', max_tokens=1)
    assert answer.text == reference.tokenizer.decode([likeliest]).strip() != ''
