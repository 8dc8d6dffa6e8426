"""A noisy camera, the runtime and the engine's own caches, on the simulated NPU."""

import numpy as np

import axvlm_ros
from test.dispatch.fakes import Rig, message_of
from test.frames import sensor
from test.pictures import ASTRONAUT, COFFEE

pytest_plugins = ['test.simulator.fixtures']


def test_the_encoder_runs_once_for_each_cameras_unchanged_scene(npu, tiny_minicpm):
    rig, rng = Rig({'cameras': ['front', 'rear']}, start=False), np.random.default_rng(0)
    front, rear = (sensor.resized(photo, (320, 240)) for photo in (ASTRONAUT, COFFEE))

    def ask(camera, view):
        """The probability of yes, and how often the encoder's graph ran for it."""
        npu.runs.clear()
        rig.runtime.receive(camera, message_of(sensor.noisy(view, rng, 4)))
        answer = rig.ask('Is it?', camera=camera, yes_no=True)
        assert answer.ok, answer.error
        return answer.probabilities[0], sum('tower' in name for name, _ in npu.runs)

    with axvlm_ros.load(tiny_minicpm.package()) as vlm:
        rig.runtime.model.borrow(vlm)
        rig.runtime.activate()
        yes, runs = ask('front', front)
        assert runs == 1
        assert [ask(*each)[1] for each in [('rear', rear), ('front', front)] * 2] == [1, 0, 0, 0]
        vlm.forget()  # As if other pictures had evicted it.
        assert ask('front', front) == (yes, 1)
        assert ask('front', sensor.with_digit(front, 8, 30, 200))[1] == 1
