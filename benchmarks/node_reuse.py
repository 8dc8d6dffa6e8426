"""scene_reuse through the service: a first yes/no question against further ones, over real DDS.

The camera is noisy and runs at 30 Hz. Each round begins with no reference, and asks each question
about whichever frame is the newest. The times are a client's round trips.
"""

import argparse
import json
import sys
from pathlib import Path
from statistics import median
from time import perf_counter

from node import engine_time, script

sys.path.insert(0, str(Path(__file__).parents[1]))

from axvlm_ros import Status
from axvlm_ros.dispatch import Settings
from test.ros.robot import start_robot

CAMERA = Path(__file__).with_name('node_noisy_camera.py')
QUESTIONS = ('Is there a person?', 'Is there a dog?', 'Is the door open?', 'Is there a flag?')
TARGET = 6


def ask(robot, question):
    robot.pause(0.1)  # So that it is about a new frame.
    began = perf_counter()
    answer = robot.ask(question=question, yes_no=True)
    assert answer.ok, answer.error
    return 1000 * (perf_counter() - began), answer


def measure(robot, scene_reuse, rounds):
    first, further, yes = [], [], {question: [] for question in QUESTIONS}
    for number in range(rounds):
        assert all(robot.set('scene_reuse', value).successful for value in (0.0, scene_reuse))
        for turn in range(len(QUESTIONS)):
            question = QUESTIONS[(number + turn) % len(QUESTIONS)]
            milliseconds, answer = ask(robot, question)
            yes[question].append(answer.probabilities[0])
            if turn:
                further.append((milliseconds, answer.usage))
            elif answer.usage.encode_time:  # Else the camera's loop has repeated a frame.
                first.append(milliseconds)
    first_ms, further_ms = median(first), median(ms for ms, _ in further)
    return {
        'first_ms': round(first_ms),
        'further_ms': round(further_ms),
        'further_outside_the_model_ms': round(
            median(ms - 1000 * engine_time(usage) for ms, usage in further)
        ),
        'speed_up': round(first_ms / further_ms, 1),
        'not_encoded': f'{sum(not usage.encode_time for _, usage in further)}/{len(further)}',
        'yes': {question: f'{min(p):.3f} to {max(p):.3f}' for question, p in yes.items()},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--model', default=Settings.model)
    parser.add_argument('--size', type=int, nargs=2, default=(1280, 720))
    parser.add_argument('--rounds', type=int, default=4)
    arguments, results = parser.parse_args(), {'target_speed_up': TARGET}
    for kind in ('raw', 'jpeg'):
        with (
            start_robot({'model': arguments.model}) as robot,
            script(CAMERA, kind, *map(str, arguments.size)),
        ):
            robot.wait_for_status(Status.BAD_REQUEST)  # The answer to a probe, once frames come.
            ask(robot, 'Is the model warm?')
            for scene_reuse in (Settings.scene_reuse, 0.0):
                name = f'{kind}, scene_reuse {scene_reuse:g}'
                results[name] = measure(robot, scene_reuse, arguments.rounds)
    print(json.dumps(results, indent=2))


if __name__ == '__main__':
    main()
