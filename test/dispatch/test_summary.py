import math

from axvlm_ros.dispatch.summary import summarise
from axvlm_ros.engine import Roi, Sighting


def seen(label, degrees=math.nan, distance=math.nan):
    return Sighting(label, 0.9, Roi(), bearing=math.radians(degrees), distance=distance)


def test_the_nearest_comes_first_and_an_unknown_distance_last():
    sightings = [seen('exit sign', -30), seen('person', 25, 2.14), seen('the chair', -3, 1.2)]
    assert summarise(sightings, [0.5] * 3, []) == (
        'A chair 1.2 m ahead; a person 2.1 m away on the left; an exit sign on the right.'
    )


def test_without_a_bearing_the_side_is_that_of_the_picture():
    assert summarise([seen('cup')] * 3, [0.1, 0.4, 0.9], ['cup']) == (
        'A cup on the left; a cup ahead; a cup on the right.'
    )


def test_what_was_not_found_is_said():
    assert summarise([seen('Cup')], [0.5], ['Cup', 'a dog']) == 'A Cup ahead; no dog found.'
    assert summarise([], [], []) == 'Nothing was recognised.'
