"""The node's own costs, over real DDS: overhead, cancel, idle CPU, lost frames and a soak."""

import argparse
import json
import os
import random
import statistics
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from time import monotonic, perf_counter

import numpy as np
import psutil
from axvlm_interfaces.action import AskStream
from axvlm_interfaces.srv import Ask
from rclpy.action import ActionClient
from sensor_msgs.msg import Image

sys.path.insert(0, str(Path(__file__).parents[1]))

from axvlm_ros import Status
from axvlm_ros.errors import DeadlineError
from axvlm_ros.ros.tools.processes import running
from test.conftest import SMALL_MODEL
from test.pictures import CAT
from test.ros.robot import ENDLESS_JSON, LOW_RESOLUTION, image, start_robot

PROFILE = Path(__file__).parents[1] / 'config' / 'fastdds_large_frames.xml'
CAMERA = Path(__file__).with_name('node_camera.py')
BARE_SUBSCRIBER = Path(__file__).with_name('node_bare_subscriber.py')


@contextmanager
def script(path, *arguments, prefix=()):
    with (
        Path(os.devnull).open('w') as devnull,
        running('A helper', [*prefix, sys.executable, str(path), *arguments], devnull) as child,
    ):
        yield child


def engine_time(usage):
    return usage.encode_time + usage.prefill_time + usage.decode_time


def overhead(robot):
    """A call's round trip, less the model's time. Decoding and hashing the frame count."""
    added = []
    for number in range(41):
        began = perf_counter()
        answer = robot.ask(question=f'Is there a thing number {number}?', yes_no=True)
        assert answer.ok, answer.error
        added.append(1000 * (perf_counter() - began - engine_time(answer.usage)))
    return {'median_ms': statistics.median(added[1:]), 'worst_ms': max(added[1:])}


def cancel(robot):
    """From a cancel in mid-encoding to its result, and to the next request reaching the model."""
    action = ActionClient(robot.node, AskStream, '/vlm/ask_stream')
    robot.wait_for(action.server_is_ready, 'the action')
    results, model_free = [], []
    for number in range(10):
        sent = action.send_goal_async(AskStream.Goal(images=[image(CAT + number)], **ENDLESS_JSON))
        robot.wait_for(sent.done, 'the goal')
        result = sent.result().get_result_async()
        robot.pause(0.1 + 0.07 * number)
        began = perf_counter()
        sent.result().cancel_goal_async()
        robot.wait_for(result.done, 'the result')
        results.append(perf_counter() - began)
        robot.probe()
        model_free.append(perf_counter() - began)
        assert result.result().result.answer.status == Status.CANCELED
    action.destroy()
    return {'worst_result_s': max(results), 'worst_model_free_s': max(model_free)}


def camera_diagnostics(robot):
    status = robot.diagnostic('camera front')
    return {pair.key: pair.value for pair in status.values}


def idle(robot, seconds):
    """CPU time of the node and of two bare subscribers, on the same frames at the same time.

    A bare one may return each frame's memory to the kernel and fault it in again, which the node's
    history happens to prevent. The tuned one is told to keep its memory.
    """
    keep_memory = ('env', f'MALLOC_MMAP_THRESHOLD_={2**25}', f'MALLOC_TRIM_THRESHOLD_={2**28}')
    with script(BARE_SUBSCRIBER) as bare, script(BARE_SUBSCRIBER, prefix=keep_memory) as tuned:
        robot.pause(4)
        processes = [psutil.Process(p.pid) for p in (robot.process, bare.process, tuned.process)]
        before = np.array([sum(process.cpu_times()[:2]) for process in processes])
        robot.pause(seconds)
        after = np.array([sum(process.cpu_times()[:2]) for process in processes])
    node_share, bare_share, tuned_share = (after - before) / seconds
    return {
        'node_share': node_share,
        'bare_share': bare_share,
        'tuned_share': tuned_share,
        'ratio': node_share / bare_share,
        'ratio_to_tuned': node_share / tuned_share,
        'rate': camera_diagnostics(robot)['rate'],
    }


def best_effort(robot):
    """Frames a second from a best-effort camera, with and without the shipped profile."""
    rates = {}
    named = [f'{stem}_DEFAULT_PROFILES_FILE={PROFILE}' for stem in ('FASTDDS', 'FASTRTPS')]
    for name, prefix in (('default_hz', ()), ('with_profile_hz', ('env', *named))):
        with script(CAMERA, 'best_effort', prefix=prefix):
            robot.pause(4)
            first, began = int(camera_diagnostics(robot)['frames received']), monotonic()
            robot.pause(4)
            rates[name] = (int(camera_diagnostics(robot)['frames received']) - first) / (
                monotonic() - began
            )
    return rates


def mixed_request(rng, number):
    return rng.choice(
        [
            {'max_tokens': 2},
            {'question': f'Is there a thing number {number}?', 'yes_no': True},
            {'question': 'Where am I?', 'choices': ['lab', 'hall']},
            {'json_schema': '{"type": "boolean"}'},
            {'conversation': str(number % 23), 'max_tokens': 1},
            {'frame_count': 2, 'max_tokens': 1},
            {'timeout': 0.05, **ENDLESS_JSON},
            {'camera': 'nope'},
            {'images': [Image(width=64, height=64, encoding='rgb8', step=192)]},
        ]
    )


def soak(count):
    """Bursts of mixed requests, while the camera changes, drops out and sends bad frames."""
    rng, statuses, memory = random.Random(0), Counter(), []
    parameters = {**LOW_RESOLUTION, 'max_frame_age': 0.5, 'queue_size': 8}
    with start_robot(parameters) as robot:
        camera, client = robot.camera().show(CAT), robot.client(Ask, 'ask')
        for first in range(0, count, 10):
            event = rng.random()
            camera.message = image(np.roll(CAT, first, axis=1))
            if event < 0.05:
                camera.stop()
                robot.pause(0.6)
            elif event < 0.15:
                camera.message.encoding = rng.choice(['16UC1', 'rgba16', 'h264'])
            requests = [Ask.Request(**mixed_request(rng, first + n)) for n in range(10)]
            replies = [client.call_async(request) for request in requests]
            try:
                robot.wait_for(lambda waited=replies: all(r.done() for r in waited), 'replies')
            except DeadlineError:
                print('Some replies never came.', file=sys.stderr)
            statuses.update(
                Status(r.result().answer.status).name if r.done() else 'UNANSWERED' for r in replies
            )
            memory.append(psutil.Process(robot.process.pid).memory_info().rss / 1e6)
    tenth = max(len(memory) // 10, 1)
    warm, last = statistics.median(memory[tenth : 2 * tenth]), statistics.median(memory[-tenth:])
    return {
        'requests': statuses.total(),
        'unanswered': statuses['UNANSWERED'],
        'statuses': dict(statuses),
        'warm_mb': warm,
        'last_mb': last,
        'growth': last / warm - 1,
    }


def timings(seconds):
    with start_robot({'model': SMALL_MODEL}) as robot:
        with script(CAMERA, 'reliable'):
            robot.wait_for_status(Status.BAD_REQUEST)  # The answer to a probe, once frames come.
            results = {'idle': idle(robot, seconds), 'overhead': overhead(robot)}
            results['cancel'] = cancel(robot)
        return results | {'best_effort': best_effort(robot)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--only', choices=['timings', 'soak'])
    parser.add_argument('--requests', type=int, default=2000)
    parser.add_argument('--idle-seconds', type=float, default=20)
    arguments = parser.parse_args()
    results = {} if arguments.only == 'soak' else timings(arguments.idle_seconds)
    if arguments.only != 'timings':
        results['soak'] = soak(arguments.requests)
    print(json.dumps(results, indent=2))


if __name__ == '__main__':
    main()
