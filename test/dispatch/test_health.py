from io import BytesIO
from types import SimpleNamespace

import pytest
from PIL import Image

from axvlm_ros.dispatch.health import Level
from test.dispatch.fakes import Rig

PARAMETERS = {
    'model': 'http://robot:hunter2@localhost:8000',
    'queue_size': 1,
    'watches': ['red'],
    'watch.red.question': 'Is it red?',
}


@pytest.fixture
def rig():
    rig = Rig(PARAMETERS)
    rig.show(0.9)
    rig.run_for(2)
    return rig


def problems(rig):
    return {part: health.level for part, health in rig.health.items() if health.level != Level.OK}


def test_a_sound_robot_reports_every_part_as_ok_and_no_password(rig):
    assert (list(rig.health), problems(rig)) == (
        ['model', 'camera front', 'queue', 'watch red'],
        {},
    )
    assert rig.health['camera front'].values['rate'] == '10.0 Hz'
    assert rig.health['watch red'].values == {'state': True, 'probability': '0.900'}
    assert rig.health['model'].values['family'] == 'pixels'
    assert 'hunter2' not in str(rig.health)


def test_a_silent_camera_is_an_error_of_the_camera_and_its_watches(rig):
    rig.showing.clear()
    rig.run_for(3)
    assert problems(rig) == {'camera front': Level.ERROR, 'watch red': Level.ERROR}
    assert 'last sent a frame 3.0 s ago' in rig.health['camera front'].message


@pytest.mark.parametrize(('name', 'value'), [('encoding', 'odd'), ('data', b'short')])
def test_a_camera_whose_frames_stop_decoding_is_an_error(rig, name, value):
    setattr(rig.showing['front'], name, value)
    rig.run_for(1)
    assert rig.health['camera front'].level is Level.ERROR


def test_a_blind_camera_is_an_error_even_while_the_model_is_busy_and_nothing_watches():
    rig = Rig()
    rig.show()
    rig.send()
    rig.cover()
    rig.run_for(2, busy=True)
    assert problems(rig) == {'camera front': Level.ERROR}
    assert 'is blind: its frame is black' in rig.health['camera front'].message
    rig.show()
    rig.run_for(2, busy=True)
    assert problems(rig) == {}


def test_no_frame_is_decoded_for_a_report_that_nobody_reads():
    rig = Rig()
    rig.wants_health = False
    rig.cover()
    rig.run_for(3)
    assert rig.runtime.cameras['front'].inspection is None


@pytest.mark.parametrize(('detect', 'level'), [(False, Level.WARN), (True, Level.ERROR)])
def test_a_frozen_camera_is_reported_whether_or_not_its_frames_are_refused(rig, detect, level):
    rig.runtime.change_settings({'camera.front.detect_frozen': detect})
    rig.is_frozen = True
    rig.run_for(3)
    assert rig.health['camera front'].level is level
    assert 'is frozen' in rig.health['camera front'].message


def test_a_driver_that_discards_colour_is_a_warning(rig):
    Image.new('L', (64, 48), 128).save(jpeg := BytesIO(), 'JPEG')
    header, label = rig.showing['front'].header, 'bgr8; jpeg compressed mono8'
    rig.showing['front'] = SimpleNamespace(header=header, format=label, data=jpeg.getvalue())
    rig.run_for(1)
    assert problems(rig) == {'camera front': Level.WARN}
    assert 'discarded colour' in rig.health['camera front'].message


@pytest.mark.parametrize(('lost', 'level'), [(1, Level.OK), (2, Level.WARN)])
def test_losing_over_a_tenth_of_the_frames_is_a_warning_while_it_lasts(rig, lost, level):
    rig.runtime.cameras['front'].transport.lost += lost
    rig.run_for(1)
    assert rig.health['camera front'].level is level
    rig.run_for(1)
    assert problems(rig) == {}


def test_a_loss_during_a_worse_problem_is_told_after_it(rig):
    frame = rig.showing.pop('front')
    rig.run_for(3)
    rig.runtime.cameras['front'].transport.lost += 30
    rig.run_for(1)
    assert rig.health['camera front'].level is Level.ERROR
    rig.showing['front'] = frame
    rig.run_for(1)
    assert 'lost 30 of' in rig.health['camera front'].message


def test_a_full_queue_and_a_late_watch_are_warnings(rig):
    rig.runtime.change_settings({'watch.red.period': 5})
    rig.send(), rig.send()
    rig.run_for(11, busy=True)
    assert problems(rig) == {'queue': Level.WARN, 'watch red': Level.WARN}
    assert rig.health['watch red'].message == 'Its reading is 7 s late. Ask less often.'


def test_a_model_that_ignores_a_cancel_for_five_seconds_is_stuck(rig):
    rig.runtime.cancel(rig.send().job)
    rig.run_for(5, busy=True)
    assert rig.health['model'].level is Level.OK
    rig.run_for(1, busy=True)
    assert (rig.health['model'].level, 'stuck' in rig.health['model'].message) == (
        Level.ERROR,
        True,
    )


def test_an_inactive_node_and_a_missing_clock_are_warnings(rig):
    rig.runtime.deactivate()
    rig.now = None
    rig.run_for(1, paused=True)
    assert (problems(rig)['model'], problems(rig)['clock']) == (Level.WARN, Level.WARN)
