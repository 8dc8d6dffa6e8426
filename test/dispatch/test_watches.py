import pytest

from axvlm_ros.errors import BadRequestError, ModelError
from test.dispatch.fakes import Rig

RED = {'watches': ['red'], 'watch.red.question': 'Is it red?'}
BOTH = {**RED, 'watches': ['red', 'green'], 'watch.green.question': 'Is it green?'}
UNKNOWN = (None, None)


@pytest.fixture
def rig():
    """The watch has just run, and is true."""
    rig = Rig(RED)
    rig.show(0.9)
    rig.run_for(0.1)
    assert rig.reading('red') == (True, 0.9)
    return rig


def test_a_watch_turns_true_above_on_above_and_false_below_off_below():
    rig, states = Rig(RED), []
    for yes in (0.5, 0.7, 0.8, 0.5, 0.4, 0.2, 0.6, 0.9):
        rig.show(yes)
        rig.run_for(1)
        assert rig.reading('red')[1] == yes
        states.append(rig.reading('red')[0])
    assert states == [False, False, True, True, True, False, False, True]


@pytest.mark.parametrize(('period', 'count'), [(0.01, 60), (0.3, 20), (1, 6), (2.5, 2)])
def test_a_reading_comes_every_period_but_no_more_than_once_a_tick(rig, period, count):
    rig.runtime.change_settings({'watch.red.period': period})
    rig.readings.clear()
    rig.run_for(6)
    assert len(rig.readings['red']) == count


def test_a_new_threshold_counts_from_the_next_reading_even_of_an_unchanged_scene(rig):
    rig.runtime.change_settings({'watch.red.on_above': 0.99, 'watch.red.off_below': 0.95})
    rig.run_for(1)
    assert (rig.reading('red'), len(rig.vlm.calls)) == ((False, 0.9), 1)


def test_a_change_is_seen_only_at_the_next_period(rig):
    rig.show(0.1)
    rig.run_for(0.9)
    assert rig.reading('red') == (True, 0.9)
    rig.run_for(0.1)
    assert rig.reading('red') == (False, 0.1)


@pytest.mark.parametrize(('camera', 'passes'), [('front', [2]), ('rear', [1, 1])])
def test_watches_due_together_on_one_camera_share_a_pass(camera, passes):
    rig = Rig({**BOTH, 'cameras': ['front', 'rear'], 'watch.green.camera': camera})
    rig.show(0.9, 0.1)
    rig.show(0.2, 0.8, camera='rear')
    rig.run_for(0.1)
    assert [len(requests) for requests in rig.vlm.calls] == passes
    assert rig.reading('red') == (True, 0.9)
    assert rig.reading('green') == ((False, 0.1) if camera == 'front' else (True, 0.8))
    assert [answer.question for answer in rig.answers] == ['Is it red?', 'Is it green?']


def test_an_unchanged_scene_skips_the_model_until_watch_refresh(rig):
    rig.show(0.92)
    rig.run_for(9.9)
    assert (len(rig.vlm.calls), len(rig.answers), len(rig.readings['red'])) == (1, 1, 10)
    rig.run_for(0.1)
    assert (len(rig.vlm.calls), rig.reading('red')) == (2, (True, 0.92))


def test_one_small_new_object_is_a_change_of_scene(rig):
    rig.show(0.9)
    rig.showing['front'].data[-12:] = 255
    rig.run_for(1)
    assert len(rig.vlm.calls) == 2


def test_a_new_question_is_not_answered_from_the_cache(rig):
    rig.runtime.change_settings({'watch.red.question': 'Is it green?'})
    rig.run_for(1)
    assert rig.reading('red') == (False, 0)


def test_a_drop_out_is_unknown_at_once_and_recovery_waits_for_no_period(rig):
    rig.runtime.change_settings({'watch.red.period': 1000})
    rig.showing.clear()
    rig.run_for(2)
    assert rig.reading('red') == (True, 0.9)
    rig.run_for(0.2)
    assert rig.reading('red') == UNKNOWN
    rig.show(0.5)
    rig.run_for(0.1)
    assert rig.reading('red') == (True, 0.5)


def test_unknown_is_repeated_once_a_period_and_never_as_no():
    rig = Rig(RED)
    rig.run_for(4.5)
    assert [reading.state for reading in rig.readings['red']] == [None] * 5
    assert 'has sent no frame' in rig.readings['red'][-1].problem


def test_a_reading_that_outlives_its_camera_is_not_published(rig):
    rig.show(0.1)
    rig.run_for(1, busy=True)
    rig.now += 3
    rig.worker.finish_all()
    assert [reading.state for reading in rig.readings['red']] == [True, None]


def test_a_bad_frame_is_unknown(rig):
    rig.show(0.9)
    rig.showing['front'].encoding = '32FC1'
    rig.run_for(1)
    assert rig.reading('red') == UNKNOWN


def test_a_model_failure_is_unknown_and_is_tried_again_a_period_later(rig):
    rig.vlm.error = ModelError('It broke.')
    rig.show(0.5)
    rig.run_for(1.9)
    assert (rig.reading('red'), len(rig.vlm.calls)) == (UNKNOWN, 2)
    rig.vlm.error = None
    rig.run_for(0.1)
    assert rig.reading('red') == (True, 0.5)


def test_a_question_interrupts_a_watch_which_then_runs_again(rig):
    rig.show(0.1)
    rig.run_for(1, busy=True)
    assert rig.ask().ok
    assert rig.reading('red') == (True, 0.9)
    rig.run_for(0.1)
    assert rig.reading('red') == (False, 0.1)


def test_a_watch_that_gets_no_turn_for_timeout_is_unknown(rig):
    rig.runtime.change_settings({'timeout': 1})
    rig.send(timeout=100.0)
    rig.run_for(1.9, busy=True)
    assert rig.reading('red') == (True, 0.9)
    rig.run_for(0.3, busy=True)
    assert rig.reading('red') == UNKNOWN


@pytest.mark.parametrize('stop', ['deactivate', 'cleanup'])
def test_stopping_turns_a_watch_unknown_at_once(rig, stop):
    getattr(rig.runtime, stop)()
    assert rig.reading('red') == UNKNOWN


def test_a_jump_back_in_time_forgets_the_state_and_a_reading_under_way(rig):
    rig.run_for(1, busy=True)
    rig.now = 5.0
    rig.worker.finish_all()
    assert rig.reading('red') == UNKNOWN
    rig.show(0.5)
    rig.run_for(0.1)
    assert rig.reading('red') == (False, 0.5)


def test_without_probabilities_the_state_follows_the_choice(rig):
    rig.vlm.gives_probabilities = False
    readings = []
    for yes in (0.65, 0.5, 0.35):
        rig.show(yes)
        rig.run_for(1)
        readings.append(rig.reading('red'))
    assert readings == [(True, None), (True, None), (False, None)]
    rig.runtime.deactivate()
    assert rig.reading('red') == UNKNOWN


def test_a_covered_lens_is_unknown_and_never_no(rig):
    rig.cover()
    rig.run_for(3)
    assert {reading.state for reading in rig.readings['red'][1:]} == {None}
    assert 'blind' in rig.readings['red'][-1].problem


@pytest.mark.parametrize('busy', [False, True])
def test_a_slow_watch_notices_a_covered_lens_and_its_end_within_a_second(rig, busy):
    rig.runtime.change_settings({'watch.red.period': 1000})
    rig.send()
    rig.cover()
    rig.run_for(1.1, busy=busy)
    assert rig.reading('red') == UNKNOWN
    rig.run_for(2)
    rig.show(0.5)
    rig.run_for(1.1)
    assert rig.reading('red') == (True, 0.5)


def test_a_reading_from_before_the_lens_was_covered_is_not_published(rig):
    rig.show(0.1)
    rig.run_for(1, busy=True)
    rig.cover()
    rig.run_for(1.1, busy=True)
    rig.worker.finish_all()
    assert [reading.state for reading in rig.readings['red']] == [True, None]


@pytest.mark.parametrize(('period', 'lifetime'), [(0.1, 2), (1, 3), (10, 30)])
def test_a_reading_is_unknown_once_it_is_three_periods_old(rig, period, lifetime):
    rig.runtime.change_settings({'watch.red.period': period})
    rig.send()
    rig.run_for(lifetime - 0.1, busy=True)
    assert rig.reading('red') == (True, 0.9)
    rig.run_for(0.2, busy=True)
    assert rig.reading('red') == UNKNOWN
    assert f'the limit is {lifetime:.1f} s' in rig.readings['red'][-1].problem


def test_the_late_result_of_one_slow_run_is_not_published(rig):
    rig.show(0.1)
    rig.run_for(1, busy=True)
    rig.show(0.8)
    rig.run_for(8, busy=True)
    rig.run_for(0.2)
    assert False not in [reading.state for reading in rig.readings['red']]
    assert rig.reading('red') == (True, 0.8)


@pytest.mark.parametrize(
    'change',
    [{'watch.red.question': 'Is it green?'}, {'watch.red.camera': 'rear'}],
    ids=['question', 'camera'],
)
@pytest.mark.parametrize('under_way', [False, True])
def test_a_watch_that_is_about_something_else_starts_afresh(change, under_way):
    rig = Rig({**RED, 'cameras': ['front', 'rear']})
    rig.show(0.9, 0.36)
    rig.show(0.36, camera='rear')
    rig.run_for(0.1)
    rig.show(1.0, 0.36)
    rig.run_for(under_way, busy=True)
    rig.runtime.change_settings(change)
    assert rig.reading('red') == UNKNOWN
    rig.run_for(0.2)
    assert [reading.state for reading in rig.readings['red']] == [True, None, False]
    assert rig.reading('red') == (False, 0.36)


def test_a_change_that_leaves_the_subject_alone_keeps_the_state(rig):
    rig.runtime.change_settings({'watch.red.camera': 'front', 'watch.red.period': 0.5})
    rig.show(0.36)
    rig.run_for(1)
    assert {reading.state for reading in rig.readings['red']} == {True}


def test_a_watch_is_added_while_running_and_waits_for_its_question(rig):
    rig.runtime.change_settings({'watches': ['red', 'green']})
    rig.show(0.9, 0.8)
    rig.run_for(1)
    assert (rig.watches, rig.reading('green')) == (('red', 'green'), UNKNOWN)
    assert "Set 'watch.green.question'" in rig.health['watch green'].message
    rig.runtime.change_settings({'watch.green.question': 'Is it green?'})
    rig.run_for(0.1)
    assert (rig.reading('green'), rig.reading('red')) == ((True, 0.8), (True, 0.9))
    with pytest.raises(BadRequestError, match='not a question'):
        rig.runtime.change_settings({'watch.green.question': ''})


def test_a_removed_watch_ends_as_unknown_even_with_a_run_under_way(rig):
    rig.show(0.1)
    rig.run_for(1, busy=True)
    rig.runtime.change_settings({'watches': []})
    rig.run_for(3)
    assert [reading.state for reading in rig.readings['red']] == [True, None]
    assert (rig.watches, 'watch red' in rig.health) == ((), False)


def test_a_question_goes_before_the_watch_that_it_interrupted_however_late_that_stops(rig):
    rig.show(0.1)
    rig.run_for(1, busy=True)
    reply = rig.send()
    rig.run_for(2, busy=True)
    rig.worker.finish_one()
    rig.worker.finish_one()
    assert reply.answer.ok
