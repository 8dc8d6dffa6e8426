from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from axvlm_ros.engine import Cancel
from axvlm_ros.errors import CanceledError
from axvlm_ros.recall.index import Index, quantise
from axvlm_ros.recall.search import search
from axvlm_ros.recall.snapshot import Snapshot
from axvlm_ros.recall.store import Store
from test.finder.fakes import ColourFinder
from test.recall.scenes import BLUE, RED, pose, room, save


def red(number, side=32):
    return room(number, RED, (40, 32, side, side))


def recalled(store, thing='red box', finder=None, min_score=0.5, **options):
    """When each match was seen."""
    matches = search(store, finder or ColourFinder(), thing, min_score, Cancel(), **options)
    return [match.snapshot.seen for match in matches]


def fill(store, pictures):
    for seen, picture in enumerate(pictures):
        save(store, picture, seen=seen)


def test_the_best_come_first_and_the_newest_on_request(store):
    fill(store, [red(0, 32), red(1, 48), room(2, BLUE), red(3, 24), red(4, 40), room(5)])
    assert recalled(store) == [1, 4, 0]
    assert recalled(store, count=10) == [1, 4, 0, 3]
    assert recalled(store, newest_first=True) == [4, 3, 1]
    assert recalled(store, 'blue box') == [2]
    assert recalled(store, between=(2, 3.5)) == [3]


def test_an_empty_store_recalls_nothing(store):
    assert recalled(store) == recalled(store, newest_first=True) == []


@pytest.mark.parametrize('newest_first', [False, True])
def test_what_was_never_seen_gives_nothing_after_a_few_confirmations(store, newest_first):
    fill(store, [red(number) for number in range(30)])
    finder = ColourFinder()
    assert recalled(store, 'elephant', finder, newest_first=newest_first) == []
    assert 0 < finder.encoded <= 3 + 5  # The documented budget.


def test_min_score_steers_what_counts_as_seen(store):
    fill(store, [red(0)])
    assert recalled(store, min_score=0.5) == [0]
    assert recalled(store, min_score=0.9) == []


def test_a_weak_sighting_counts_among_few_frames_but_not_among_many(store):
    fill(store, [*map(room, range(30)), red(30)])
    assert recalled(store, min_score=0.7, between=(28, 30)) == [30]
    assert recalled(store, min_score=0.7) == []
    assert recalled(store, min_score=0.5) == [30]


def test_a_thing_whose_frame_ranks_low_is_found_while_the_budget_lasts(store):
    class BadRanker(ColourFinder):
        def embed_text(self, thing, cancel):
            return -super().embed_text(thing, cancel)

    fill(store, [red(0), *map(room, range(1, 8))])
    assert recalled(store, finder=BadRanker()) == [0]


def test_a_thing_that_is_everywhere_costs_few_confirmations(store):
    fill(store, [red(number, 16) for number in range(30)])
    finder = ColourFinder()
    assert len(recalled(store, finder=finder)) == 3
    assert finder.encoded == 5


@pytest.mark.parametrize('newest_first', [False, True])
def test_laps_count_once_as_their_last_and_cost_few_confirmations(store, newest_first):
    fill(store, [red(0), room(1), red(2, 24), room(3)] * 10)
    finder = ColourFinder()
    found = recalled(store, finder=finder, newest_first=newest_first)
    assert found == ([38, 36] if newest_first else [36, 38])
    assert finder.encoded == 4


def test_alike_frames_count_once_across_a_restart(store):
    save(store, red(0), seen=1, viewpoint=pose())
    store.close()
    with closing(Store(store.path, 'colours')) as again:
        save(again, red(0, 33), seen=2, viewpoint=pose(0.2, 0.1, 5))
        assert recalled(again, newest_first=True) == [2]
        assert len(recalled(again)) == 1


@pytest.mark.parametrize(
    ('second', 'places'),
    [
        ({'viewpoint': pose(0.5, degrees=350)}, 1),
        ({'viewpoint': None}, 1),
        ({'viewpoint': pose(3.0)}, 2),
        ({'viewpoint': pose(degrees=90)}, 2),
        ({'viewpoint': pose(frame='second_floor')}, 2),
        ({'viewpoint': pose(), 'camera': 'rear'}, 2),
    ],
)
def test_the_same_view_from_another_pose_is_another_place(store, second, places):
    save(store, red(0), viewpoint=pose())
    save(store, red(0), **second)
    assert len(recalled(store)) == len(recalled(store, newest_first=True)) == places


@pytest.mark.parametrize('newest_first', [False, True])
def test_a_small_thing_is_recalled_from_between_alike_frames_without_it(store, newest_first):
    fill(store, [room(0), room(0, RED, (40, 32, 8, 8)), room(0)])
    assert store.index.are_alike(1, np.arange(3)).all()
    assert recalled(store, newest_first=newest_first) == [1]


def test_the_newest_is_found_behind_many_better_ones(store):
    fill(store, [*(red(n, 60 - n) for n in range(40)), *map(room, range(40, 90))])
    finder = ColourFinder()
    assert recalled(store, finder=finder, newest_first=True) == [39, 38, 37]
    assert finder.encoded <= 16


def test_the_newest_is_the_last_saved_whatever_the_clock_said(store):
    save(store, red(0), seen=500)
    save(store, red(1), seen=5)
    assert recalled(store, newest_first=True) == [5, 500]


def test_a_frame_that_its_vector_flatters_does_not_hide_the_real_one(store):
    flattering = ColourFinder().embed_picture(red(0, 64), Cancel())
    for _ in range(20):
        store.add(Snapshot.of(room(0), seen=9), flattering)
    save(store, red(1), seen=1)
    assert recalled(store) == [1]


def test_a_search_can_be_canceled(store):
    fill(store, [red(0)])
    cancel = Cancel()
    cancel.set()
    with pytest.raises(CanceledError):
        search(store, ColourFinder(), 'red box', 0.5, cancel)


@settings(max_examples=10)
@given(st.sets(st.integers(0, 1199), max_size=40))
def test_the_index_gives_the_cosines_of_the_frames_that_are_left(removed):
    vectors = np.random.default_rng(0).normal(size=(1200, 32)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    index = Index()
    for frame, vector in enumerate(vectors):
        index.add(frame, frame, 0.0, False, '', None, quantise(vector))
    index.remove(list(removed))
    frames = index.entries['id']
    assert sorted(frames) == sorted(set(range(1200)) - removed)
    cosines = index.cosines(vectors[0], np.arange(len(index)))
    np.testing.assert_allclose(cosines, vectors[frames] @ vectors[0], atol=0.01)
