"""VisualGLM's mask and positions against the golden file, its tokenizer and its two templates."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

from axvlm_ros.engine import Prompt, Request, Turn
from axvlm_ros.engine.cache_entry import next_entry, prompt_entries
from axvlm_ros.engine.token_tree import TokenTree
from axvlm_ros.errors import BadRequestError, ModelError
from axvlm_ros.families.visualglm.family import VisualGlm, prefix_and_positions
from axvlm_ros.families.visualglm.tokenizer import IceTokenizer
from test.families import tiny_visualglm
from test.families.tiny import first_logits, golden, load, pattern

GOLDEN = golden('visualglm')
IDS = {'<pad>': 3, '[MASK]': 130000, '[gMASK]': 130001, '<sop>': 130004, '<eop>': 130005}
GMASK, SOP = IDS['[gMASK]'], IDS['<sop>']
PICTURE = pattern(64, 48)


@pytest.fixture(scope='module')
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp('visualglm')
    reference = tiny_visualglm.write(folder)
    with load(folder) as vlm:
        yield SimpleNamespace(vlm=vlm, tokenizer=vlm.family.tokenizer, reference=reference)


def code_point_family():
    """The family with the golden file's stand-in tokenizer, and the real ids of the markers."""
    return VisualGlm(SimpleNamespace(marker=IDS.get, encode=lambda text: [*map(ord, text)]), id)


@pytest.mark.parametrize('case', GOLDEN['cases'], ids=lambda case: case['name'])
def test_the_mask_and_the_positions_equal_the_golden_ones(case):
    two_way, positions = prefix_and_positions(case['input_ids'], GMASK, SOP)
    assert positions.tolist() == [case['position'], case['block_position']]
    rows = prompt_entries(Prompt(case['input_ids'], two_way=[two_way], positions=positions))
    blocked = [
        ''.join('0' if sees else '1' for sees in row) for row in TokenTree(rows).attention_mask(0)
    ]
    assert blocked == case['blocked']


@pytest.mark.parametrize('case', GOLDEN['rejected'], ids=lambda case: case['name'])
def test_what_the_reference_rejects_is_refused_clearly(case):
    with pytest.raises(BadRequestError, match='exactly one <sop>'):
        prefix_and_positions(case['input_ids'], GMASK, SOP)


def test_a_chinese_prompt_and_its_answer_equal_the_golden_sample():
    case = GOLDEN['training_examples'][0]
    question = case['prompt'].replace('?', '门')  # One character is enough to pick the template.
    expected = [ord('门') if token == ord('?') else token for token in case['input_ids']]
    prompt = code_point_family().prompt(Request(question, [PICTURE]))
    rows = prompt_entries(prompt)
    for token in expected[len(rows) :]:
        rows.append(next_entry(prompt, rows, token))
    assert [row.token for row in rows] == expected
    positions = zip(case['position'], case['block_position'], strict=True)
    assert [row.position for row in rows] == list(positions)
    assert [number for number, row in enumerate(rows) if row.vector] == list(range(5, 37))


def test_a_long_question_keeps_its_generation_prompt():
    prompt = code_point_family().prompt(Request('门' * 500, [PICTURE]))
    assert prompt.ids[-4:] == [ord('答'), ord('：'), GMASK, SOP]


@pytest.mark.parametrize(
    ('fields', 'banned'),
    [
        ({'question': 'What?'}, range(63823, 130000)),
        ({'question': '什么？'}, ()),
        ({'choices': ['门', '墙']}, ()),
        ({'json_schema': json.dumps({'enum': ['门', '墙']})}, ()),
    ],
)
def test_only_a_request_without_chinese_bans_the_chinese_tokens(fields, banned):
    assert code_point_family().prompt(Request(**fields)).banned == banned


@pytest.mark.parametrize(
    ('question', 'text'),
    [
        ('Why?', 'Q:What?\nA:A door.\nQ:Why?\nA:'),
        ('门？', '问：What?\n答：A door.\n问：门？\n答：'),
    ],
)
def test_a_conversation_follows_the_template_of_its_language(model, question, text):
    request = Request(question, [PICTURE], history=[Turn('What?', 'A door.')])
    assert model.vlm.family.prompt(request).ids == model.reference.wrap_text([PICTURE], text)


def test_a_second_question_reuses_the_image_embeddings_but_not_the_kv_cache(model):
    model.vlm.ask(PICTURE, 'What?', max_tokens=1)
    usage = model.vlm.ask(PICTURE, 'What? Why?', max_tokens=1).usage
    assert (usage.encode_time, usage.reused_tokens) == (0, 0)


def test_a_missing_lm_head_is_tied_to_the_embeddings(tmp_path):
    reference = tiny_visualglm.write(tmp_path)
    reference.glm.lm_head.weight = reference.glm.transformer.word_embeddings.weight
    for shard in tmp_path.glob('*.safetensors'):
        save_file({n: t.clone() for n, t in load_file(shard).items() if 'lm_head' not in n}, shard)
    expected = reference.logits([], reference.ids([], 'What?'))[-1]
    with load(tmp_path) as vlm:
        assert first_logits(vlm, [], 'What?') == pytest.approx(expected, abs=2e-3)


def test_two_pictures_are_refused(model):
    with pytest.raises(BadRequestError, match='one picture, and the request has 2'):
        model.vlm.ask([PICTURE, PICTURE])


def test_the_facts_name_the_licence(model):
    assert 'non-commercial' in model.vlm.facts['licence']


@given(st.lists(st.sampled_from(['door', 'a', '门', '🚪', '：', '\n', '\t', ' ', ' ' * 81])))
def test_text_is_encoded_as_by_chatglms_own_tokenizer(model, parts):
    text = ''.join(parts)
    assert model.tokenizer.encode(text) == tiny_visualglm.encode(model.reference.pieces, text)


@pytest.mark.parametrize('text', ['a\n\tb   门🚪', 'vector<n>\n<|tab|> <|blank_2|>', '<sop><eop>'])
def test_white_space_and_typed_pieces_come_back_as_they_were(model, text):
    assert model.tokenizer.decode(model.tokenizer.encode(text)) == text


def test_a_marker_in_full_width_letters_stays_text(model):
    typed = ''.join(chr(ord(letter) + 0xFEE0) for letter in '<sop>')
    assert model.tokenizer.marker('<sop>') not in model.tokenizer.encode(typed)


def test_an_unfinished_character_is_marked(model):
    assert model.tokenizer.decode(model.tokenizer.encode('a🚪')[:-1]) == 'a\ufffd'


def test_a_damaged_tokenizer_is_named(tmp_path):
    (tmp_path / 'ice_text.model').write_text('not a model')
    with pytest.raises(ModelError, match='Cannot read the tokenizer'):
        IceTokenizer(tmp_path / 'ice_text.model')


def test_another_chatglm_is_refused_by_name(tmp_path):
    (tmp_path / 'config.json').write_text(json.dumps({'model_type': 'chatglm'}))
    (tmp_path / 'model.safetensors').touch()
    with pytest.raises(ModelError, match='a ChatGLM other than VisualGLM'):
        load(tmp_path)
