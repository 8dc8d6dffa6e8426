import numpy as np
import pytest
import tokenizers
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from axvlm_ros.engine import Cancel, JsonTokenizer, Region, Request, Roi, Turn
from axvlm_ros.errors import BadRequestError, ModelError
from axvlm_ros.families.deepseek_vl2.family import APPENDED_MARKERS, DeepseekVl2
from axvlm_ros.families.deepseek_vl2.processing import ONE_TILE, ImageProcessor
from test.families import tiny, tiny_deepseek_vl2
from test.families.tiny_deepseek_vl2 import BOS, CONFIG, EOS, MARKERS

GOLDEN = tiny.golden('deepseek_vl2')
PROCESSOR = ImageProcessor(GOLDEN['candidate_resolutions'])
VGA = tiny.pattern(640, 480)


def blank(width, height):
    return np.broadcast_to(np.uint8(0), (height, width, 3))


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp('tokenizer')
    tiny.write_tokenizer(folder, MARKERS)
    return folder


@pytest.fixture(scope='module')
def tokenize(folder):
    """Text to ids as upstream does it, reading markers out of the text."""
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / 'tokenizer.json'))
    return lambda text: tokenizer.encode(text).ids


@pytest.fixture
def encoded_tiles():
    return []


@pytest.fixture
def family(folder, encoded_tiles):
    def encoder(view, cancel):
        encoded_tiles.append(view)
        return np.zeros((196, 1), np.float32)

    tokenizer = JsonTokenizer(folder / 'tokenizer.json')
    return DeepseekVl2(tokenizer, encoder, PROCESSOR, np.zeros((2, 1), np.float32))


def test_grids_and_token_counts_equal_upstreams():
    for case in GOLDEN['sizes']:
        for picture_count, key in ((2, 'cropping_on'), (3, 'cropping_off')):
            grid = PROCESSOR.grid(blank(case['width'], case['height']), picture_count)
            assert grid == (case[key]['tiles_wide'], case[key]['tiles_high']), case
            assert PROCESSOR.num_tokens(grid) == case[key]['image_tokens'], case


@pytest.mark.parametrize('case', GOLDEN['pixels'], ids=lambda case: str(case['width']))
def test_views_equal_upstreams(case):
    picture = tiny.pattern(case['width'], case['height'])
    views = PROCESSOR.split(picture, ONE_TILE) + PROCESSOR.split(picture, PROCESSOR.grid(picture))
    pixels = np.array(views) / 127.5 - 1
    np.testing.assert_allclose(pixels.mean(axis=(1, 2)), case['view_channel_means'], atol=1e-3)
    np.testing.assert_allclose(pixels[0, 0, 0], case['global_view_top_left'], atol=1e-3)


@given(st.integers(8, 200), st.integers(8, 200))
def test_the_global_view_equals_pillows_letterbox(width, height):
    picture = tiny.pattern(width, height)
    expected = ImageOps.pad(Image.fromarray(picture), (32, 32), color=(127, 127, 127))
    np.testing.assert_array_equal(
        ImageProcessor([], tile_size=32).split(picture, ONE_TILE), [expected]
    )


@pytest.mark.parametrize(
    ('max_tiles', 'grid'), [(1, (1, 1)), (2, (2, 1)), (7, (3, 2)), (99, (4, 2))]
)
def test_max_tiles_caps_the_grid(max_tiles, grid):
    processor = ImageProcessor(PROCESSOR.candidate_resolutions, max_tiles=max_tiles)
    assert processor.grid(blank(1280, 720)) == grid


@pytest.mark.parametrize('case', GOLDEN['conversations'])
def test_prompts_equal_upstreams(family, tokenize, case):
    contents = [message['content'].replace('<image>\n', '') for message in case['messages'][:-1]]
    if case['messages'][0]['role'] == 'system':
        family.system = contents.pop(0)
    *earlier, question = contents
    thing = question.removeprefix('<|ref|>').removesuffix('<|/ref|>.')
    history = list(map(Turn, earlier[::2], earlier[1::2]))
    request = Request(thing, [VGA] * case['images'], locate=thing != question, history=history)
    texts = [
        {'bos': BOS, 'eos': EOS}.get(segment.get('special'), '')
        + '<image>' * segment.get('image_tokens', 0)
        + segment.get('text', '')
        for segment in case['segments']
    ]

    prompt = family.prompt(request)

    assert prompt.ids == tokenize(''.join(texts))
    placeholders = [at for at, token in enumerate(prompt.ids) if [token] == tokenize('<image>')]
    assert [at for insert in prompt.inserts for at in insert.rows] == placeholders


def test_no_token_spans_the_colon_and_an_earlier_answer(family, tokenize):
    assert tokenize(':.') != tokenize(':') + tokenize('.')
    ids = family.prompt(Request('Open?', history=[Turn('A?', '.')])).ids
    end = ids.index(*tokenize(EOS))
    assert ids[end - 2 : end] == tokenize(':') + tokenize('.')


def test_a_picture_of_one_tile_is_encoded_once_for_both_views(family, encoded_tiles):
    [insert] = family.prompt(Request(pictures=[tiny.pattern(320, 240)])).inserts
    assert len(insert.source.encode(Cancel())) == len(insert.rows) == 421
    assert len(encoded_tiles) == 1


def test_the_embeddings_of_a_wide_grid_equal_the_references(tmp_path):
    picture, reference = tiny.pattern(640, 360), tiny_deepseek_vl2.write(tmp_path)
    with tiny.load(tmp_path, max_tiles=9) as vlm:
        [insert] = vlm.family.prompt(Request(pictures=[picture])).inserts
        embeddings = insert.source.encode(Cancel())
    np.testing.assert_allclose(embeddings, reference.image_embeddings(picture), atol=1e-3)


def test_a_pictures_embeddings_are_not_reused_under_another_grid(family):
    alone, among_three = (family.prompt(Request(pictures=[VGA] * n)).inserts[0] for n in (1, 3))
    assert alone.source != among_three.source


def test_markers_that_the_tokenizer_lacks_get_upstreams_ids(family, tmp_path):
    tiny.write_tokenizer(tmp_path, [BOS, EOS])
    appended = JsonTokenizer(tmp_path / 'tokenizer.json', APPENDED_MARKERS)
    assert appended.markers == family.tokenizer.markers


@pytest.mark.parametrize(
    ('answer', 'regions'),
    [
        ('<|ref|>cup<|/ref|><|det|>[[580, 270, 999, 900]]<|/det|>', [('cup', 371, 129, 269, 303)]),
        (
            '<|ref|> cups <|/ref|><|det|>[[0,0,999,999], [500, 500, 0, 0]]<|/det|> and '
            '<|ref|>猫<|/ref|><|det|>[[0, 0, 100, 100]]<|/det|>',
            [('cups', 0, 0, 640, 480), ('cups', 0, 0, 320, 240), ('猫', 0, 0, 64, 48)],
        ),
        ('<|det|>[[0, 0, 100, 100], [0, 0, 100, 10', [('the thing', 0, 0, 64, 48)]),
        ('<|det|>[[999, 5000, 999, 5000]]<|/det|>', [('the thing', 639, 479, 1, 1)]),
        ('<|ref|>[1, 2, 3, 4]<|/ref|><|det|>[[1, 2, 3], [a, b, c, d]]<|/det|>[1, 2, 3, 4]', []),
        ('There is none.', []),
    ],
    ids=['one', 'several', 'cut short', 'off the edge', 'no true box', 'none'],
)
def test_boxes_become_regions_in_the_pictures_pixels(family, tokenize, answer, regions):
    found = family.regions(Request('the thing', [VGA], locate=True), tokenize(answer))
    assert found == tuple(Region(label, Roi(*box)) for label, *box in regions)


@pytest.mark.parametrize('count', [0, 2])
def test_locate_needs_exactly_one_picture(family, count):
    with pytest.raises(BadRequestError, match=f'one picture, but the request has {count}'):
        family.prompt(Request('the cup', [VGA] * count, locate=True))


def test_a_generated_box_comes_back_as_a_region(tmp_path):
    answer = ['<|ref|>', 'cup', '<|/ref|>', '<|det|>', '[[100,200,', '500,999]]', '<|/det|>']
    with tiny.load(tiny_deepseek_vl2.write_fixed_answer(tmp_path, answer)) as vlm:
        located = vlm.ask(VGA, 'the red cup', locate=True)
        asked = vlm.ask(VGA, 'Where is the cup?')
    assert located.regions == (Region('cup', Roi(64, 96, 256, 384)),)
    assert located.finish_reason == 'stop'
    assert located.usage.prompt_tokens < 2 * 421  # One tile, unless max_tiles says otherwise.
    assert asked.regions == ()


@pytest.mark.parametrize(
    ('section', 'fields', 'message'),
    [
        ('language_config', {'hidden_size': 2048}, 'DeepSeek-VL2-Small, whose latent attention'),
        ('language_config', {'hidden_size': 2560}, r'DeepSeek-VL2 \(27B\), whose latent attention'),
        ('language_config', {'use_mla': False, 'scoring_func': 'sigmoid'}, "func to 'sigmoid'"),
        ('projector_config', {'projector_type': 'linear'}, "projector_type to 'linear'"),
    ],
)
def test_other_architectures_are_refused_by_name(tmp_path, section, fields, message):
    tiny.save(tmp_path, CONFIG | {section: fields}, {'unread': torch.zeros(1)})
    with pytest.raises(ModelError, match=f'{message}.*deepseek-vl2-tiny'):
        tiny.load(tmp_path)


def test_a_missing_expert_is_named(tmp_path):
    tensors = tiny_deepseek_vl2.write(tmp_path).upstream_tensors()
    name = 'language.model.layers.2.mlp.experts.7.up_proj.weight'
    del tensors[name]
    tiny.save(tmp_path, CONFIG, tensors)
    with pytest.raises(ModelError, match=f"no tensor '{name}'"):
        tiny.load(tmp_path)
