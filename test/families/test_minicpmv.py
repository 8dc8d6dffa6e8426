import numpy as np
import pytest
import torch
from PIL import Image

from axvlm_ros.engine import Cancel, JsonTokenizer, Request, Turn
from axvlm_ros.families.minicpmv.family import MiniCpmV
from axvlm_ros.families.minicpmv.views import Viewer
from test.families.tiny import golden
from test.families.tiny_minicpmv import CONFIG, QUERIES, SLICINGS, write

GOLDEN = golden('minicpmv4')


def noise(width, height):
    return np.random.default_rng(width).integers(0, 256, (height, width, 3), dtype=np.uint8)


@pytest.fixture(scope='module')
def checkpoint(tmp_path_factory):
    return tmp_path_factory.mktemp('minicpmv')


@pytest.fixture(scope='module')
def reference(checkpoint):
    return write(checkpoint)


@pytest.fixture(scope='module')
def family(checkpoint, reference):
    """Its encoder gives each view's count of patches."""
    return MiniCpmV(
        JsonTokenizer(checkpoint / 'tokenizer.json'),
        Viewer.from_config(CONFIG, max_tiles=0),
        lambda view, cancel: np.full((QUERIES, 1), view.rows * view.cols),
        QUERIES,
    )


@pytest.mark.parametrize('grid', GOLDEN['grids'], ids=lambda g: f'{g["rows"]}x{g["cols"]}')
def test_position_ids_are_upstreams(grid):
    expected = [70 * row + col for row in grid['row_buckets'] for col in grid['col_buckets']]
    ids = Viewer().position_ids(grid['rows'], grid['cols']).tolist()
    assert ids == grid.get('position_ids', expected)
    assert sum(ids) == grid['sum']


def test_position_ids_keep_upstreams_rounding_at_every_side():
    for side in range(1, 141):
        expected = 70 * np.arange(side) // side
        expected[GOLDEN['one_lower_than_integer_formula'].get(str(side), [])] -= 1
        assert Viewer().position_ids(1, side).tolist() == expected.tolist()


@pytest.mark.parametrize('size', SLICINGS)
def test_pictures_are_sliced_as_upstream_does(size):
    assert Viewer.from_config(CONFIG, max_tiles=0).slicing(*size) == SLICINGS[size]


@pytest.mark.parametrize(('max_tiles', 'slices'), [(1, 0), (2, 2), (6, 6), (100, 8)])
def test_max_tiles_caps_the_slices(max_tiles, slices):
    slicing = Viewer.from_config(CONFIG, max_tiles).slicing(1920, 1080)
    assert slicing.cols * slicing.rows == slices


def test_a_strip_holds_the_patches_of_its_slice_side_by_side():
    viewer, picture = Viewer(max_slices=9), noise(1280, 720)
    views = list(viewer.views(picture, viewer.slicing(1280, 720)))
    whole = Image.fromarray(picture).resize((3 * 490, 2 * 406), Image.Resampling.BICUBIC)
    pixels = torch.tensor(np.array(whole)[406:, :490]).permute(2, 0, 1) / 127.5 - 1
    patches = torch.nn.functional.unfold(pixels, 14, stride=14).reshape(3, 14, 14, -1)
    assert len(views) == 7
    np.testing.assert_allclose(views[4].strip, patches.transpose(2, 3).flatten(2), atol=1e-6)


@pytest.mark.parametrize('size', [(1, 1), (4000, 2), (2, 4000)])
def test_pictures_of_extreme_shapes_give_whole_patches(size):
    [view] = Viewer().views(noise(*size), Viewer().slicing(*size))
    assert view.strip.shape == (3, 14, 14 * len(view.position_ids))
    assert view.position_ids.max() < 70 * 70


@pytest.mark.parametrize('sizes', [[], [(320, 240)], [(1280, 720), (640, 480)]], ids=len)
def test_the_prompt_is_upstreams_whole_string(family, reference, sizes):
    request = Request('Is it wet?', [noise(*s) for s in sizes], history=[Turn('What?', 'A dog.')])
    expected = reference.ids(request.pictures, 'What?', 'A dog.', 'Is it wet?')
    assert family.prompt(request).ids == expected


def test_each_picture_fills_its_own_slots(family):
    prompt = family.prompt(Request('What?', [noise(640, 480), noise(320, 240)]))
    first, second = prompt.inserts
    assert [*first.rows, *second.rows] == [n for n, token in enumerate(prompt.ids) if token == 0]
    assert first.source.encode(Cancel())[::QUERIES, 0].tolist() == [37 * 28, 26 * 39, 26 * 39]
    assert len(second.rows) == len(second.source.encode(Cancel())) == QUERIES


def test_markers_in_a_question_stay_text(family):
    typed = family.prompt(Request('<unk><image></image><|im_end|>', [noise(320, 240)]))
    plain = family.prompt(Request('What?', [noise(320, 240)]))
    markers = set(family.tokenizer.markers.values())
    assert [n for n in typed.ids if n in markers] == [n for n in plain.ids if n in markers]
