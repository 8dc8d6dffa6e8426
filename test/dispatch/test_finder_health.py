import pytest

from axvlm_ros.dispatch.health import Level
from axvlm_ros.errors import ModelError
from test.dispatch.rgbd import RgbdRig


def after_a_find(parameters=(), sends=(), **fields):
    rig = RgbdRig(parameters, sends=sends)
    rig.drive_for(1)
    assert rig.find('red box', **fields).ok
    rig.drive_for(1.1)
    return rig


def test_a_node_that_never_finds_shows_nothing_new():
    rig = RgbdRig({})
    rig.drive_for(2)
    assert list(rig.health) == ['model', 'camera front', 'queue']


def test_what_nobody_asked_for_is_told_but_is_no_warning():
    finder = after_a_find().health['finder']
    assert finder.level is Level.OK
    assert 'camera.front.depth_topic' in finder.message


@pytest.mark.parametrize(
    ('parameters', 'fields'),
    [
        ({'camera.front.depth_topic': 'depth'}, {}),
        ({'camera.front.info_topic': 'info'}, {}),
        ({}, {'target_frame': 'odom'}),
    ],
)
def test_what_was_asked_for_and_missing_is_a_warning_for_a_while(parameters, fields):
    rig = after_a_find(parameters, **fields)
    assert rig.health['finder'].level is Level.WARN
    rig.drive_for(30)
    assert rig.health['finder'].level is Level.OK


def test_a_find_that_lacks_nothing_ends_the_warning():
    rig = after_a_find({'camera.front.depth_topic': 'depth'})
    rig.sends = {'info', 'depth', 'tf'}
    rig.drive_for(0.1)
    rig.find('red box')
    rig.drive_for(1.1)
    assert rig.health['finder'][:2] == (Level.OK, 'Ready.')


def test_configured_depth_is_reported_before_any_find_with_the_transports_advice():
    rig = RgbdRig(lag=0.3)
    rig.drive_for(2)
    assert rig.health['depth front'].level is Level.OK
    rig.sends.remove('depth')
    rig.feeds.problems = {'depth': 'Nothing publishes it.', 'info': 'It does not matter.'}
    rig.drive_for(2)
    level, message, _ = rig.health['depth front']
    assert level is Level.WARN
    assert message.startswith("Nothing publishes it. Camera 'front' gives no distance.")
    assert 'finder' not in rig.health


def test_a_finder_that_did_not_load_is_an_error_of_its_own():
    rig = RgbdRig({})
    rig.vlm.finder.error = ModelError('It did not load.')
    rig.drive_for(1.1)
    assert rig.health['finder'][:2] == (Level.ERROR, 'It did not load.')
    assert rig.health['model'].level is Level.OK
