import pytest

from axvlm_ros import Status
from test.dispatch.fakes import Rig


@pytest.fixture
def rig():
    rig = Rig({'caption_period': 2})
    rig.show()
    return rig


def test_a_caption_comes_at_once_and_then_every_period(rig):
    counts = []
    for seconds in (0.1, 1.9, 0.1, 4):
        rig.run_for(seconds)
        counts.append(len(rig.descriptions))
    assert counts == [1, 1, 2, 4]
    rig.runtime.change_settings({'caption_period': 0})
    rig.run_for(10)
    assert len(rig.descriptions) == 4


def test_a_slow_model_builds_no_backlog_of_captions(rig):
    rig.run_for(10, busy=True)
    rig.worker.finish_all()
    assert len(rig.answers) == 1


def test_without_a_fresh_frame_nothing_is_published_until_one_comes():
    rig = Rig({'caption_period': 60})
    rig.run_for(5)
    assert rig.answers == []
    rig.show()
    rig.run_for(0.1)
    assert len(rig.descriptions) == 1


def test_a_question_interrupts_a_caption_and_captions_go_on(rig):
    rig.run_for(0.1, busy=True)
    assert rig.ask('Red?', yes_no=True).ok
    assert ([a.status for a in rig.answers], rig.descriptions) == ([Status.CANCELED, Status.OK], [])
    rig.run_for(2)
    assert len(rig.descriptions) == 1


def test_captions_stop_in_a_pause_and_start_afresh_after_a_jump_back(rig):
    rig.run_for(10, paused=True)
    assert len(rig.descriptions) == 1
    rig.now = 5.0
    rig.run_for(0.1)
    assert len(rig.descriptions) == 2


def test_an_interrupted_caption_speaks_nothing_and_a_whole_one_everything(rig):
    rig.run_for(0.1, busy=True)
    task, on_done = rig.worker.tasks.popleft()
    result = task()
    rig.worker.deliver_posted()
    rig.send('Red?', yes_no=True)
    on_done(result)
    assert rig.sentences == []
    rig.run_for(2)
    assert rig.sentences == ['A wall.', 'A door.']
