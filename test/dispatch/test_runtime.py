import subprocess
import sys
from unittest import mock

import pytest

from axvlm_ros import Status
from axvlm_ros.dispatch import model_slot
from axvlm_ros.errors import BadRequestError, ModelError
from test.dispatch.fakes import Rig


@pytest.fixture
def cold(monkeypatch):
    """A runtime that is neither configured nor active."""
    rig = Rig(start=False)
    rig.load = mock.Mock(return_value=rig.vlm)
    monkeypatch.setattr(model_slot, 'load', rig.load)
    rig.show()
    return rig


def test_the_runtime_imports_nothing_of_ros():
    command = [sys.executable, '-X', 'importtime', '-m', 'axvlm_ros.dispatch.runtime']
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert 'axvlm_ros.dispatch.scheduler' in imported
    assert not [name for name in ('rclpy', '_msgs', 'axvlm_interfaces') if name in imported]


def test_it_is_ready_only_while_the_model_is_loaded_and_it_is_active(cold):
    cold.run_for(0.1)
    assert 'Configure' in cold.send().answer.error
    cold.runtime.configure()
    cold.runtime.activate()
    cold.run_for(3, busy=True)
    assert ('loading for 3 s' in cold.send().answer.error, cold.ready) == (True, [False])
    cold.run_for(1)
    assert (cold.ask().ok, cold.ready) == (True, [False, True])
    cold.runtime.deactivate()
    assert ('inactive' in cold.ask().error, cold.ready) == (True, [False, True, False])
    cold.runtime.activate()
    cold.runtime.cleanup()
    assert cold.ready == [False, True, False, True, False]


def test_a_model_that_fails_to_load_is_never_ready_and_every_request_says_why(cold):
    cold.load.side_effect = ModelError('No such folder.')
    cold.runtime.configure()
    cold.runtime.activate()
    cold.run_for(1)
    answer = cold.ask()
    assert (answer.status, cold.ready) == (Status.MODEL_ERROR, [False])
    assert answer.error == 'The model did not load. No such folder.'


def test_a_cleanup_during_the_load_frees_the_model_when_it_arrives(cold):
    cold.runtime.configure()
    cold.runtime.cleanup()
    cold.runtime.activate()
    cold.run_for(1)
    assert (cold.load.call_args.kwargs['cancel'].is_set, cold.vlm.closed) == (True, True)
    assert (cold.ask().status, cold.ready) == (Status.NOT_READY, [False])


def test_deactivating_answers_every_request_at_once():
    rig = Rig()
    rig.show()
    replies = [rig.send() for _ in range(3)]
    rig.runtime.deactivate()
    assert [reply.answer.status for reply in replies] == [Status.CANCELED] * 3
    rig.worker.finish_all()
    assert (len(rig.answers), rig.vlm.calls) == (3, [])


def test_in_a_pause_frames_do_not_age_but_deadlines_run():
    rig = Rig({'timeout': 5})
    rig.show()
    rig.showing.clear()
    running, queued = rig.send(), rig.send(timeout=1.0)
    rig.run_for(1, busy=True, paused=True)
    assert (running.answers, queued.answer.status) == ([], Status.TIMEOUT)
    rig.run_for(4, busy=True, paused=True)
    assert running.answer.status is Status.TIMEOUT
    answer = rig.ask()
    assert (answer.status, answer.frame_age) == (Status.OK, 0)


def test_a_jump_back_in_time_is_noticed_before_any_frame_is_used():
    rig = Rig()
    rig.show()
    rig.send()
    queued = rig.send()
    rig.now = 5.0
    rig.worker.finish_all()
    assert queued.answer.status is Status.NO_FRAME


def test_until_simulated_time_starts_frames_age_on_the_steady_clock():
    rig = Rig()
    rig.now = None
    rig.show()
    rig.showing.clear()
    rig.run_for(3, paused=True)
    assert rig.ask().status is Status.STALE_FRAME
    rig.now = 1000.0
    assert rig.ask().status is Status.NO_FRAME


def test_a_listener_that_raises_loses_no_reply_and_stops_no_later_job():
    rig = Rig()
    rig.show()
    first, second = rig.send(), rig.send()
    with mock.patch.object(rig, 'on_answer', side_effect=KeyError), pytest.raises(KeyError):
        rig.worker.finish_one()
    rig.worker.finish_all()
    assert (first.answer.ok, second.answer.ok) == (True, True)


@pytest.mark.parametrize(
    ('refused', 'words'), [({'model': 'other'}, 'clean up'), ({'min_confidence': 60}, '0 to 1')]
)
def test_settings_change_together_or_not_at_all(refused, words):
    rig = Rig()
    with pytest.raises(BadRequestError, match=words):
        rig.runtime.change_settings({'max_tokens': 2, **refused})
    assert rig.runtime.settings.max_tokens == 96
