"""`Vlm.find`, and `locate` for a model with no grounding of its own."""

import numpy as np
import pytest

from axvlm_ros.engine import Region, Roi
from axvlm_ros.errors import BadRequestError
from test.dispatch.fakes import PixelVlm
from test.engine.toy import toy
from test.finder.fakes import ColourFinder
from test.pictures import RED, square

PATCH = Roi(16, 10, 32, 28)


@pytest.fixture
def vlm():
    vlm = toy()
    vlm.finder = ColourFinder()
    return vlm


def test_find_gives_each_things_sightings(vlm):
    [sighting] = vlm.find(square(RED), ['blue box', 'red box'])
    assert (sighting.label, sighting.roi) == ('red box', PATCH)
    assert vlm.find(square(RED), np.array(['blue box', 'red box'])) == [sighting]
    assert vlm.find(square(RED), ['red box'], min_score=0.99) == []


@pytest.mark.parametrize(
    ('description', 'count'),
    [('A red box and a blue box lid.', 1), ('Two red boxes.', 2), ('It is dark.', 0)],
)
def test_with_no_things_it_gives_what_the_model_names_and_the_finder_confirms(description, count):
    vlm = PixelVlm()
    vlm.pieces, vlm.finder = [description], ColourFinder()
    found = vlm.find(np.hstack([square(RED)] * 2))
    assert [each.label for each in found] == ['red box'] * count


def test_locate_goes_to_the_finder(vlm):
    answer = vlm.ask(square(RED), 'Where is the red box?', locate=True)
    assert (answer.regions, answer.text) == ((Region('red box', PATCH),), 'red box')
    absent = vlm.ask(square(RED), 'the blue box', locate=True)
    assert (absent.ok, absent.regions, absent.text) == (True, (), '')
    with pytest.raises(BadRequestError, match='is a question'):
        vlm.ask(square(RED), locate=True)
    with pytest.raises(BadRequestError, match='one picture, but the request has 2'):
        vlm.ask([square(RED)] * 2, 'the red box', locate=True)


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        ({'things': 'cup'}, r"a list of things, such as \['cup'\]"),
        ({'things': None}, 'a list of things'),
        ({'things': ['cup, dog']}, 'several things'),
        ({'things': ['cup', ' ']}, 'must be some text'),
        ({'things': [7]}, 'must be some text'),
        ({'things': ['?']}, 'names nothing'),
        ({'things': ['c' * 201]}, 'shorten it to 200'),
        ({'things': ['cup'] * 65}, 'give 64 at most'),
        ({'things': ['cup'], 'min_score': float('nan')}, 'must be 0 to 1'),
    ],
)
def test_a_bad_find_is_refused_before_the_finder_loads(vlm, arguments, message):
    with pytest.raises(BadRequestError, match=message):
        vlm.find(square(RED), **arguments)
    assert not vlm.finder.encoded


def test_closing_the_model_closes_its_finder(vlm):
    vlm.close()
    assert vlm.finder.closed
