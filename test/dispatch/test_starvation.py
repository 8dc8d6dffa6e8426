"""Questions, watches and captions share a model that takes time, and none of them starves."""

from contextlib import closing
from itertools import pairwise

import pytest

from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.dispatch.listener import Listener
from axvlm_ros.replay.simulation import Simulation
from test.dispatch.fakes import PixelVlm, Reply, frame

PERSON_COMES = 10.0


class Patrol(Listener):
    """A minute in which each use of the model takes `latency`, and no result can be reused."""

    def __init__(self, *, cameras=('front',), latency=1.0, ask_every=0.0, **parameters):
        self.readings = {camera: [] for camera in cameras}
        self.replies, self.captions = [], []
        parameters |= {'cameras': cameras, 'watches': cameras, 'watch_refresh': 0}
        for name in cameras:
            parameters |= {f'watch.{name}.question': 'Is it red?', f'watch.{name}.camera': name}
        self._simulation = Simulation(Settings.read(parameters), PixelVlm(), self, latency)
        with closing(self._simulation):
            for tenths in range(600):
                seconds = tenths / 10
                for name in cameras:
                    message = frame(0.9 if seconds >= PERSON_COMES else 0.1)
                    self._simulation.receive(seconds, name, message)
                if ask_every and tenths % round(10 * ask_every) == 0:
                    self.replies.append(Reply())
                    self._simulation.runtime.ask([Query('Red?', yes_no=True)], self.replies[-1])

    def last_all_clear(self, watch):
        """The time until which a subscriber held false with a number."""
        held = pairwise(self.readings[watch])
        return max(until for (_, state), (until, _) in held if state is False)

    def first_true(self, watch):
        return min(seconds for seconds, state in self.readings[watch] if state)

    def answered(self):
        return [answer for reply in self.replies for answer in reply.answers if answer.ok]

    def on_reading(self, watch, reading):
        self.readings[watch].append((self._simulation.seconds, reading.state))
        self.problem = reading.problem

    def on_description(self, text):
        self.captions.append(text)


@pytest.mark.parametrize('ask_every', [0.1, 0.7, 1.5, 2.5])
def test_a_watch_sees_a_person_soon_however_often_questions_come(ask_every):
    patrol = Patrol(ask_every=ask_every)
    assert patrol.first_true('front') <= PERSON_COMES + 5
    assert patrol.last_all_clear('front') <= PERSON_COMES + 4
    assert len(patrol.answered()) >= 18


def test_the_watches_of_several_cameras_take_turns_and_leave_half_to_questions():
    patrol = Patrol(cameras=('front', 'rear', 'mast'), ask_every=0.1)
    assert max(map(patrol.first_true, patrol.readings)) <= PERSON_COMES + 8
    assert len(patrol.answered()) >= 29


def test_watches_that_are_always_due_leave_room_for_captions():
    assert len(Patrol(cameras=('front', 'rear'), latency=2.0, caption_period=1).captions) >= 8


@pytest.mark.parametrize('latency', [0.5, 2.0, 4.5, 8.0])
def test_a_model_that_is_slower_than_the_period_gives_readings_without_gaps(latency):
    assert None not in [state for _, state in Patrol(latency=latency).readings['front']]


def test_a_model_that_takes_half_a_minute_gives_no_number_to_a_watch_of_a_second():
    patrol = Patrol(latency=25.0)
    assert {state for _, state in patrol.readings['front']} == {None}
    assert 'The model took 25 s; set watch.front.period to that' in patrol.problem
    patient = Patrol(latency=25.0, **{'watch.front.period': 25})
    assert [state for _, state in patient.readings['front']] == [False, True]
