"""axvlm_ros, llama.cpp and transformers side by side, on the default model.

Each engine waits in a process of its own, and they take turns on the same frames. First comes
the cold comparison, of one answer with every cache empty. Then comes a patrol: see patrol.py.
"""

import argparse
import json
import platform
import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import scenes
from contenders import TOKENS, Axvlm, LlamaCpp, Run, Transformers
from PIL import Image
from worker import Worker

OURS, LOW_MEMORY, LLAMA, TRANSFORMERS = 'axvlm', 'axvlm low_memory', 'llama.cpp', 'transformers'
QUESTIONS = [
    'Is there a person?',
    'Is the door open?',
    'Is the floor wet?',
    'Is there an obstacle ahead?',
    'Are the lights on?',
]

Results = dict[str, Any]


def frames() -> Iterator[np.ndarray]:
    """640x480 crops of real photos, no two alike."""
    from skimage import data

    photos = [data.astronaut(), data.coffee(), data.chelsea(), data.rocket()]
    for shift in range(100):
        for photo in photos:
            yield np.array(Image.fromarray(photo[shift:, shift:]).resize((640, 480)))


def measure(runs: int, threads: int) -> Results:
    import peers

    from axvlm_ros import DEFAULT_MODEL
    from axvlm_ros.loading import find_folder

    peers.install()
    folder = find_folder(DEFAULT_MODEL)
    factories = {
        OURS: partial(Axvlm, folder, threads),
        LOW_MEMORY: partial(Axvlm, folder, threads, cpu_low_memory=True),
        LLAMA: partial(LlamaCpp, peers.SITE, peers.DECODER, peers.ENCODER, threads),
        TRANSFORMERS: partial(Transformers, folder, threads),
    }
    for factory in factories.values():  # Converts the model, and brings every file into memory.
        Worker(factory).stop()
    workers = {name: Worker(factory) for name, factory in factories.items()}
    answers: dict[str, list[Run]] = {name: [] for name in workers}
    checks = []
    for number, frame in zip(range(runs + 1), frames(), strict=False):
        print(f'Run {number} of {runs}' if number else 'Warming up', file=sys.stderr)
        for name, worker in workers.items():
            answers[name].append(worker.call('answer', frame))
        checks.append(_time_checks(workers[OURS], frame))
    sizes = {name: (done[0].image_tokens, done[0].prompt_tokens) for name, done in answers.items()}
    if len(set(sizes.values())) > 1:
        sys.exit(f'The engines saw different numbers of image and prompt tokens: {sizes}')
    results = {name: _summary(worker, answers[name][1:]) for name, worker in workers.items()}
    results[OURS] |= {key: median(check[key] for check in checks[1:]) for key in checks[0]}
    results['setup'] = {'model': DEFAULT_MODEL, 'cpu': _cpu(), 'threads': threads, 'runs': runs}
    return results


def _time_checks(worker: Worker, frame: np.ndarray) -> dict[str, float]:
    return {
        'first_check_s': worker.call('check', frame, QUESTIONS[:1], False),
        'second_check_s': worker.call('check', frame, QUESTIONS[1:2], True),
        'five_checks_s': worker.call('check', frame, QUESTIONS, False),
    }


def _summary(worker: Worker, runs: list[Run]) -> Results:
    return {
        'first_token_s': median(run.first_token_s for run in runs),
        'tokens_per_s': median((TOKENS - 1) / (run.total_s - run.first_token_s) for run in runs),
        'total_s': median(run.total_s for run in runs),
        'peak_rss_mb': worker.stop(),
        'start_s': worker.start_s,
        'total_range_s': [min(run.total_s for run in runs), max(run.total_s for run in runs)],
        'image_tokens': runs[0].image_tokens,
        'prompt_tokens': runs[0].prompt_tokens,
        'text': runs[0].text,
        'version': worker.version,
    }


def _cpu() -> str:
    names = re.findall(r'model name\s*: (.*)', Path('/proc/cpuinfo').read_text())
    return names[0] if names else platform.machine()


def engine_table(results: Results) -> Iterator[str]:
    yield '| Engine | First token | Decode | Whole answer | Peak memory | Warm start |'
    yield '|---|---|---|---|---|---|'
    row = (
        '| {} | {first_token_s:.2f} s | {tokens_per_s:.1f} tokens/s | {total_s:.2f} s '
        '| {peak_rss_mb:,.0f} MB | {start_s:.1f} s |'
    )
    for name in (OURS, LOW_MEMORY, LLAMA, TRANSFORMERS):
        yield row.format(name, **results[name])


def target_table(results: Results) -> Iterator[str]:
    ours = results[OURS]

    def against(peer: str, key: str) -> float:
        return results[peer][key] / ours[key]

    def per_first_check(key: str) -> float:
        return ours[key] / ours['first_check_s']

    least, most = 'at least', 'at most'
    rows = [
        ('First token, times as fast as llama.cpp', against(LLAMA, 'first_token_s'), least, 1.7),
        ('Whole answer, times as fast as llama.cpp', against(LLAMA, 'total_s'), least, 1.5),
        ('Decode, times as fast as llama.cpp', 1 / against(LLAMA, 'tokens_per_s'), least, 1),
        ('Whole answer, times as fast as transformers', against(TRANSFORMERS, 'total_s'), least, 3),
        ('Peak memory, GB', ours['peak_rss_mb'] / 1000, most, 2),
        ('With `cpu.low_memory`, GB', results[LOW_MEMORY]['peak_rss_mb'] / 1000, most, 1.1),
        ('Second yes/no question, times as fast', 1 / per_first_check('second_check_s'), least, 8),
        ('Five yes/no questions, times one', per_first_check('five_checks_s'), most, 1.4),
        ("Warm start, times transformers'", 1 / against(TRANSFORMERS, 'start_s'), most, 0.5),
    ]
    yield '| Measure | Result | Target | Met |'
    yield '|---|---|---|---|'
    for name, value, bound, target in rows:
        met = value >= target if bound == least else value <= target
        yield f'| {name} | {value:.2f} | {bound} {target} | {"yes" if met else "no"} |'


def main() -> None:
    import patrol  # Not at the top, which each engine's process runs: it would add to their memory.

    from axvlm_ros.backends.onnx.session import thread_count
    from axvlm_ros.engine import Options

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--runs', type=int, default=7, help='timed runs, after one to warm up')
    parser.add_argument('--threads', type=int, default=thread_count(Options()))
    parser.add_argument('--stops', type=int, default=4, help='of the patrol')
    parser.add_argument('--route', type=Path, help="a folder of a robot's frames, for the patrol")
    parser.add_argument('--json', action='store_true', help='print JSON in place of the tables')
    arguments = parser.parse_args()
    if min(arguments.runs, arguments.threads, arguments.stops) < 1:
        parser.error('--runs, --threads and --stops must be 1 or more')
    route = scenes.patrol(arguments.route, arguments.stops)
    results = measure(arguments.runs, arguments.threads)
    results['patrol'] = patrol.measure(route, arguments.threads)
    if arguments.json:
        print(json.dumps(results, indent=2))
    else:
        print(*engine_table(results), '', *target_table(results), sep='\n')
        print('', *patrol.table(results['patrol']), sep='\n')


if __name__ == '__main__':
    main()
