"""Mllama's preprocessing against the golden file, and what the contract test does not reach."""

import json
import re

import numpy as np
import pytest
from PIL import Image

from axvlm_ros.backends.onnx.clip import MEAN, STD
from axvlm_ros.engine import Memory, Prompt, Request, Source, Turn
from axvlm_ros.engine.cache_entry import next_entry, prompt_entries
from axvlm_ros.errors import ModelError
from axvlm_ros.families.mllama.family import cross_attention_spans, with_bos
from axvlm_ros.families.mllama.processing import ImageProcessor
from test.families import tiny_mllama
from test.families.tiny import first_logits, golden, load, pattern
from test.families.tiny_mllama import image_processor, turn

GOLDEN = golden('mllama')
BOS, IMAGE = 128000, 128256


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp('mllama')


@pytest.fixture(scope='module')
def reference(folder):
    return tiny_mllama.write(folder)


@pytest.fixture(scope='module')
def vlm(folder, reference):
    with load(folder, max_tiles=0) as loaded:
        yield loaded


def normalised(picture, processor):
    """Padded to four tiles, as the reference processor gives them, but with the channels last."""
    tiles = processor.split(picture, processor.layout(*picture.shape[:2]))
    return np.pad((tiles / 255 - MEAN) / STD, [(0, 4 - len(tiles)), (0, 0), (0, 0), (0, 0)])


@pytest.mark.parametrize('case', GOLDEN['tiling'], ids=lambda c: f'{c["width"]}x{c["height"]}')
def test_tiles_equal_the_golden_ones(case):
    layout = ImageProcessor().layout(case['height'], case['width'])
    names = 'tiles_high', 'tiles_wide', 'aspect_ratio_id', 'resized_height', 'resized_width'
    assert list(vars(layout).values()) == [case[name] for name in names]
    if 'tile_channel_means' in case:
        picture = pattern(case['width'], case['height'])
        means = normalised(picture, ImageProcessor()).mean(axis=(1, 2))
        np.testing.assert_allclose(means, case['tile_channel_means'], atol=1e-3)


def test_pixels_equal_those_of_transformers_at_any_size():
    upstream = image_processor(28)
    for width, height in np.random.default_rng(0).integers(4, 150, (150, 2)).tolist():
        picture = pattern(width, height)
        expected = upstream([[Image.fromarray(picture)]])['pixel_values'][0][0]
        actual = normalised(picture, ImageProcessor(28)).transpose(0, 3, 1, 2)
        np.testing.assert_allclose(actual, expected, atol=1e-5, err_msg=f'{width}x{height}')


@pytest.mark.parametrize(('cap', 'grid'), [(1, (1, 1, 1)), (2, (1, 2, 2)), (9, (2, 2, 6))])
def test_max_tiles_caps_the_grid_and_keeps_its_id(cap, grid):
    layout = ImageProcessor(max_tiles=cap).layout(720, 1280)
    assert (layout.rows, layout.cols, layout.aspect_ratio_id) == grid


@pytest.mark.parametrize('case', GOLDEN['masks'])
def test_the_cross_attention_mask_equals_the_golden_one(case):
    for ids, sparse, dense in zip(case['input_ids'], case['sparse'], case['dense'], strict=True):
        found = cross_attention_spans(ids, IMAGE)
        assert [[first, end or len(ids)] for first, end in found] == [
            [first, len(ids) if end == -1 else end] for first, end in sparse
        ]
        sources = [Source(bytes([number]), None) for number in range(len(found))]
        prompt = Prompt(
            ids, memories=[Memory(s, *at) for s, at in zip(sources, found, strict=True)]
        )
        rows = prompt_entries(prompt)
        expected = [
            tuple(source for source, tiles in zip(sources, row, strict=False) if any(tiles))
            for row in dense[: len(ids)]
        ]
        assert [row.memories for row in rows] == expected
        assert next_entry(prompt, rows, 1).memories == expected[-1]


@pytest.mark.parametrize('case', GOLDEN['strings'], ids=lambda case: case['prompt'])
def test_the_bos_token_stands_where_the_golden_strings_have_it(case):
    def ids(text):
        markers = {'<|begin_of_text|>': BOS, '<|image|>': IMAGE}
        return [markers.get(part, ord(part[0])) for part in re.findall(r'<\|\w+\|>|.', text)]

    assert with_bos(ids(case['prompt']), BOS, IMAGE) == ids(case['output'])


def test_a_folder_that_transformers_saved_loads_alike(vlm, reference, tmp_path):
    reference.model.save_pretrained(tmp_path)
    reference.tokenizer.save(str(tmp_path / 'tokenizer.json'))
    with load(tmp_path) as saved:
        expected = first_logits(vlm, [], 'What?')
        np.testing.assert_allclose(first_logits(saved, [], 'What?'), expected, atol=1e-5)


def test_a_conversation_follows_the_template(vlm, reference):
    picture = pattern(30, 20)
    prompt = vlm.family.prompt(Request('Why?', [picture], history=[Turn('What?', 'A door.')]))
    later = turn('assistant', 'A door.') + turn('user', 'Why?')
    assert prompt.ids == reference.ids([picture], 'What?', later)


@pytest.mark.parametrize('sizes', [[(90, 90)], [(600, 150)], [(100, 900), (90, 90), (350, 200)]])
def test_grids_of_every_count_of_tiles_give_the_references_logits(vlm, reference, sizes):
    pictures = [pattern(*size) for size in sizes]
    expected = reference.logits(pictures, reference.ids(pictures, 'What?'))[-1]
    np.testing.assert_allclose(first_logits(vlm, pictures, 'What?'), expected, atol=2e-3)


def test_an_unknown_rope_is_refused_by_name(tmp_path):
    config = tiny_mllama.hub_config(300, [1])
    config['text_config']['rope_scaling']['rope_type'] = 'yarn'
    (tmp_path / 'config.json').write_text(json.dumps(config))
    (tmp_path / 'model.safetensors').touch()
    with pytest.raises(ModelError, match="rope_type 'yarn'"):
        load(tmp_path)
