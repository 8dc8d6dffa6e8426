import numpy as np
import pytest

from axvlm_ros import Status
from axvlm_ros.dispatch import Scene, conversations
from axvlm_ros.engine import Turn
from axvlm_ros.errors import ModelError
from test.dispatch.fakes import Rig
from test.pictures import RED, plain


@pytest.fixture
def rig():
    """A conversation has begun about the frame 'first', and the camera has moved on."""
    rig = Rig()
    rig.show(name='first')
    rig.ask('What is it?', conversation='talk')
    rig.show(name='second')
    return rig


def test_a_follow_up_gets_the_same_frame_and_the_earlier_turns(rig):
    assert rig.ask('Why?', conversation='talk').header.frame_id == 'first'
    assert rig.vlm.calls[-1][0].history == (Turn('What is it?', 'A wall. A door.'),)
    assert rig.ask('Why?', conversation='another').header.frame_id == 'second'
    assert rig.vlm.calls[-1][0].history == ()


def test_a_follow_up_needs_no_camera_and_tells_its_frames_true_age(rig):
    rig.showing.clear()
    rig.run_for(30)
    answer = rig.ask(conversation='talk')
    assert (answer.status, answer.frame_age) == (Status.OK, 30)


def test_a_failure_is_no_turn(rig):
    rig.vlm.error = ModelError('It broke.')
    rig.ask('Why?', conversation='talk')
    rig.vlm.error = None
    rig.ask('How?', conversation='talk')
    assert [turn.question for turn in rig.vlm.calls[-1][0].history] == ['What is it?']


def test_a_jump_back_in_time_ends_a_conversation_even_in_mid_answer(rig):
    rig.send('Why?', conversation='talk')
    rig.now = 5.0
    rig.show(name='looped')
    rig.worker.finish_all()
    assert rig.ask(conversation='talk').header.frame_id == 'looped'


def test_conversations_are_bounded_in_number_length_and_bytes():
    kept = conversations.Conversations(Rig().runtime.clock)
    small = conversations.Conversation(Scene.of_picture(plain(RED)), 0.0)
    for number in range(40):
        kept.extend(str(number), small, Turn('q', 'a'))
        kept.extend('long', kept.resume('long') or small, Turn('q', str(number)))
    assert sum(bool(kept.resume(str(n))) for n in range(40)) == conversations.MAX_CONVERSATIONS - 1
    assert [turn.answer for turn in kept.resume('long').turns] == [str(n) for n in range(32, 40)]
    large = conversations.Conversation(Scene.of_picture(np.zeros((4000, 4000, 3), np.uint8)), 0.0)
    kept.extend('first', large, Turn('q', 'a'))
    kept.extend('second', large, Turn('q', 'a'))
    assert (kept.resume('first'), kept.resume('long')) == (None, None)


@pytest.mark.parametrize(
    ('timeout', 'idle', 'frame'), [(300, 299, 'first'), (300, 300, 'later'), (0, 10**6, 'first')]
)
def test_an_id_that_has_been_idle_for_conversation_timeout_starts_afresh(rig, timeout, idle, frame):
    rig.runtime.change_settings({'conversation_timeout': timeout})
    rig.now += idle
    rig.show(name='later')
    assert rig.ask(conversation='talk').header.frame_id == frame
    assert len(rig.vlm.calls[-1][0].history) == (frame == 'first')


def test_each_turn_starts_the_idle_time_again(rig):
    for _ in range(3):
        rig.now += 200
        assert rig.ask(conversation='talk').header.frame_id == 'first'


def test_the_history_holds_what_the_model_was_really_asked(rig):
    rig.vlm.wording = lambda request: f'{request.question} Be brief.'
    rig.ask('Is it red?', yes_no=True, conversation='new')
    rig.ask('Why?', conversation='new')
    assert rig.vlm.calls[-1][0].history[0].question == 'Is it red? Be brief.'
