import math

import pytest

from axvlm_ros import Status
from axvlm_ros.dispatch.settings import ROUTES
from axvlm_ros.engine import Roi
from axvlm_ros.errors import ModelError
from test.dispatch.fakes import ManualWorker, PixelVlm, Rig, message_of
from test.dispatch.rgbd import DEPTH, PARTS, RgbdRig, seconds_of
from test.pictures import RED, square


@pytest.fixture
def rig():
    rig = RgbdRig()
    rig.drive_for(1)
    return rig


def is_placed(sighting):
    """Whether it is 2 m ahead of where the robot was at its frame's stamp."""
    driven, position = seconds_of(sighting) - 100, sighting.position
    assert sighting.viewpoint.position == pytest.approx((driven, 0, 0))
    return (position.frame_id, position.x) == ('map', pytest.approx(driven + 2))


def test_a_find_places_the_thing_on_the_map(rig):
    findings = rig.find('red box', 'blue box')
    [sighting] = findings.sightings
    assert (sighting.label, sighting.roi) == ('red box', Roi(16, 10, 32, 28))
    assert (sighting.camera, seconds_of(sighting)) == ('front', pytest.approx(100.9))
    assert is_placed(sighting)
    assert (rig.findings, rig.descriptions, rig.answers) == ([findings], [], [])


def test_the_position_is_that_of_the_frame_however_long_the_model_takes(rig):
    replies = rig.send_find('red box')
    rig.drive_for(15, busy=True)  # Longer than TF is kept.
    rig.worker.finish_all()
    assert replies[0].sightings[0].position.x == pytest.approx(2.9)


def test_a_queued_find_takes_the_frame_at_its_turn(rig):
    rig.send()
    replies = rig.send_find('red box')
    rig.drive_for(3, busy=True)
    rig.worker.finish_all()
    assert seconds_of(replies[0].sightings[0]) == pytest.approx(103.9)


def test_with_late_depth_and_tf_it_takes_the_newest_frame_that_has_them():
    rig = RgbdRig(lag=0.3)
    rig.drive_for(1)
    [sighting] = rig.find('red box').sightings
    assert seconds_of(sighting) == pytest.approx(100.6)
    assert is_placed(sighting)


def test_an_older_frame_is_not_taken_once_it_is_stale():
    rig = RgbdRig(DEPTH | {'max_frame_age': 0.25}, lag=0.3)
    rig.drive_for(1)
    replies = rig.send_find('red box')
    rig.drive_for(0.5)
    [sighting] = replies[0].sightings
    assert math.isnan(sighting.distance)


def test_it_holds_on_to_a_frame_that_the_history_drops_before_its_depth_comes():
    rig = RgbdRig(DEPTH | {'history_mb': 0.001}, lag=0.2)
    rig.drive_for(1)
    replies = rig.send_find('red box')
    rig.drive_for(0.3)
    assert is_placed(replies[0].sightings[0])


def test_a_frame_from_before_a_jump_in_time_is_not_held_on_to():
    rig = RgbdRig(DEPTH | {'history_mb': 0.001}, lag=0.2)
    rig.drive_for(1)
    replies = rig.send_find('red box')
    rig.now -= 0.3
    rig.drive_for(0.1, frames=False)
    assert replies[0].status is Status.NO_FRAME


@pytest.mark.parametrize('part', ['info', 'depth', 'tf'])
def test_what_has_long_been_missing_is_not_waited_for(part):
    rig = RgbdRig(sends={'info', 'depth', 'tf'} - {part})
    rig.drive_for(1)
    findings = rig.find('red box')
    [sighting] = findings.sightings
    assert findings.problems
    assert seconds_of(sighting) == pytest.approx(100.9)
    assert math.isnan(sighting.bearing) == (part == 'info')
    assert (sighting.position and sighting.position.frame_id) == {'tf': 'optical'}.get(part)


def starting_rig():
    rig = RgbdRig(sends=())
    rig.drive_for(1)
    rig.feeds.published = dict.fromkeys(PARTS, rig.steady)
    return rig


def test_it_waits_for_new_subscriptions_while_questions_go_ahead():
    rig = starting_rig()
    replies = rig.send_find('red box')
    assert rig.ask().ok
    rig.drive_for(1.5)
    assert not replies
    rig.sends = {'info', 'depth', 'tf'}
    rig.drive_for(0.1)
    assert is_placed(replies[0].sightings[0])


@pytest.mark.parametrize(('timeout', 'wait'), [(0.0, 2.5), (1.0, 0.5)])
def test_then_it_answers_with_what_there_is(timeout, wait):
    rig = starting_rig()
    replies = rig.send_find('red box', timeout=timeout)
    rig.drive_for(wait - 0.1)
    assert not replies
    rig.drive_for(0.2)
    assert (replies[0].status, replies[0].sightings[0].position) == (Status.OK, None)


def test_its_own_wait_for_sensors_does_not_make_its_frame_stale():
    rig = starting_rig()
    replies = rig.send_find('red box')
    rig.drive_for(2.6, frames=False)
    assert replies[0].sightings


def test_nor_does_its_wait_for_the_finder():
    rig = Rig(memory_worker=ManualWorker())
    rig.runtime.receive('front', message_of(square(RED)))
    replies = rig.send_find('red box')
    rig.run_for(5)
    assert replies[0].sightings


def test_a_camera_that_stops_while_the_find_is_queued_is_stale(rig):
    rig.send()
    replies = rig.send_find('red box')
    rig.drive_for(2.5, frames=False, busy=True)
    rig.worker.finish_all()
    assert replies[0].status is Status.STALE_FRAME


def test_with_tf_at_1_hz_it_takes_the_last_frame_that_has_a_transform(rig):
    rig.sends = {'info', 'depth'}
    rig.drive_for(0.9)
    assert is_placed(rig.find('red box').sightings[0])


def test_it_does_not_wait_for_what_nothing_publishes():
    rig = starting_rig()
    rig.feeds.published = {}
    assert rig.find('red box').sightings


def test_a_waiting_find_holds_up_no_watch_for_long_and_no_caption_gets_in_its_way():
    rig = starting_rig()
    replies = rig.send_find('red box')
    watch = {'watches': ['w'], 'watch.w.question': 'Red?', 'watch.w.period': 0.5}
    rig.runtime.change_settings(watch | {'caption_period': 1.0})
    rig.drive_for(1.5)
    assert (replies, rig.descriptions, rig.reading('w')[0]) == ([], [], True)


def test_a_waiting_find_counts_for_the_queue_and_is_canceled_by_deactivation():
    rig = starting_rig()
    rig.runtime.change_settings({'queue_size': 1})
    replies = rig.send_find('red box')
    assert rig.find('red box').status is rig.ask().status is Status.BUSY
    rig.runtime.deactivate()
    assert rig.find('red box').status is Status.NOT_READY
    rig.drive_for(3)
    assert [each.status for each in replies] == [Status.CANCELED]


def test_a_find_times_out_at_once_and_its_late_result_is_dropped(rig):
    replies = rig.send_find('red box', timeout=0.5)
    rig.drive_for(0.6, busy=True)
    assert replies
    rig.worker.finish_all()
    assert ([each.status for each in replies], rig.findings) == ([Status.TIMEOUT], [])


@pytest.mark.parametrize(
    ('things', 'fields'),
    [
        ([' '], {}),
        (['cup'] * 65, {}),
        (['cup'], {'camera': 'rear'}),
        (['cup'], {'timeout': math.nan}),
    ],
)
def test_a_bad_request_is_refused_at_once(rig, things, fields):
    [findings] = rig.send_find(*things, **fields)
    assert findings.status is Status.BAD_REQUEST


def test_a_camera_that_cannot_see_never_gives_not_there():
    rig = Rig()
    assert rig.find('red box').status is Status.NO_FRAME
    rig.cover()
    assert rig.find('red box').status is Status.BAD_FRAME
    rig.showing.clear()
    rig.run_for(2.1)
    assert rig.find('red box').status is Status.STALE_FRAME
    assert not rig.findings


def test_while_the_finder_loads_questions_go_on_and_the_find_takes_a_later_frame():
    rig = Rig(memory_worker=(loader := ManualWorker()))
    rig.show(0.0)
    hasty, patient = rig.send_find('red box', timeout=1.0), rig.send_find('red box')
    rig.run_for(5)
    assert (rig.ask().ok, patient, len(loader.tasks)) == (True, [], 1)
    assert (hasty[0].status, 'still loading' in hasty[0].error) == (Status.TIMEOUT, True)
    rig.showing['front'] = message_of(square(RED))
    loader.finish_all()
    rig.run_for(0.1)
    assert patient[0].sightings
    assert rig.find('red box').sightings


def test_a_first_locate_waits_for_the_finder_likewise():
    rig = Rig(memory_worker=(loader := ManualWorker()))
    rig.showing['front'] = message_of(square(RED))
    rig.run_for(0.1)
    locate = rig.send('the red box', locate=True)
    assert (rig.ask().ok, locate.answers) == (True, [])
    loader.finish_all()
    rig.run_for(0.1)
    assert [region.label for region in locate.answer.regions] == ['red box']


def test_a_load_that_failed_or_was_cleaned_up_is_started_again():
    rig = Rig(memory_worker=(loader := ManualWorker()))
    rig.show(0.0)
    for error in (ModelError('No hub.'), None):
        rig.vlm.finder.error, replies = error, rig.send_find('red box')
        assert loader.tasks
        loader.finish_all()
        rig.run_for(0.1)
        assert replies[0].error == str(error or '')
    rig.runtime.cleanup()
    loader.finish_all()
    rig.runtime.model.borrow(PixelVlm())
    rig.runtime.activate()
    rig.show(0.0)
    assert (rig.send_find('red box'), len(loader.tasks)) == ([], 1)


def test_a_finder_that_fails_costs_one_request(rig):
    rig.vlm.finder.error = ModelError('It broke.')
    findings = rig.find('red box')
    assert (findings.status, findings.error) == (Status.MODEL_ERROR, 'It broke.')
    rig.vlm.finder.error = None
    assert rig.find('red box').ok


@pytest.mark.parametrize('is_spoken', [False, True])
def test_with_no_things_the_summary_is_a_description_and_is_spoken_on_request(rig, is_spoken):
    rig.vlm.pieces = ('red box',)
    if is_spoken:
        rig.runtime.change_settings({'sentence_from': [*ROUTES, 'find']})
    assert [rig.find().summary] == rig.descriptions == ['A red box 2.0 m ahead.']
    assert rig.sentences == rig.descriptions * is_spoken


def test_after_a_jump_back_the_transforms_of_the_future_are_gone(rig):
    rig.now -= 0.5
    rig.sends.remove('tf')
    rig.drive_for(0.5)
    assert rig.find('red box').sightings[0].viewpoint is None
