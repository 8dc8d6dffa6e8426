"""Where the time of an answer goes: each graph by operator, and the first token by resolution.

ONNX Runtime's profiler adds a few microseconds to every node, which shows in a decode step.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

from contenders import QUESTION
from cpu import frames

import axvlm_ros
from axvlm_ros.backends.onnx import session

RUNS = 5
KINDS = {
    'MatMul': 'float32 products',
    'MatMulIntegerToFloat': '8-bit products',
    'MultiHeadAttention': 'attention',
    'GroupQueryAttention': 'attention',
}
COLUMNS = [*dict.fromkeys(KINDS.values()), 'the rest']


def graph_runs(profile: Path) -> Iterator[Counter[str]]:
    """The milliseconds of each run in a profile, by kind of operator."""
    spent: Counter[str] = Counter()
    for event in json.loads(profile.read_bytes()):
        if event['cat'] == 'Node':
            spent[KINDS.get(event['args']['op_name'], COLUMNS[-1])] += event['dur'] / 1000
        elif event['name'] == 'model_run':
            yield spent
            spent = Counter()


def answer_times(vlm: axvlm_ros.Vlm, tokens: int) -> list[float]:
    seconds = []
    for frame in islice(frames(), RUNS):
        vlm.forget()
        began = perf_counter()
        vlm.ask(frame, QUESTION, max_tokens=tokens)
        seconds.append(perf_counter() - began)
    return seconds


def profile(folder: Path) -> dict[str, list[Counter[str]]]:
    unprofiled = session._session_options

    def profiled(options: object) -> object:
        session_options = unprofiled(options)
        session_options.enable_profiling = True
        session_options.profile_file_prefix = str(folder / str(len(list(folder.iterdir()))))
        return session_options

    with patch.object(session, '_session_options', profiled), axvlm_ros.load() as vlm:
        answer_times(vlm, tokens=2)
    encoder, decoder = (list(graph_runs(file)) for file in sorted(folder.iterdir()))
    return {'Encoder': encoder, 'Prefill': decoder[::2], 'Decode, a token': decoder[1::2]}


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with TemporaryDirectory() as folder:
        stages = profile(Path(folder))
    print('| Milliseconds |', ' | '.join(COLUMNS), '|\n' + '|---' * (len(COLUMNS) + 1) + '|')
    for stage, runs in stages.items():
        cells = (f'{median(run[column] for run in runs):.0f}' for column in COLUMNS)
        print('|', stage, '|', ' | '.join(cells), '|')
    print('\n| `cpu.resolution` | First token |\n|---|---|')
    for resolution in (512, 384, 256, 128):
        with axvlm_ros.load(cpu_resolution=resolution) as vlm:
            print(f'| {resolution} | {median(answer_times(vlm, tokens=1)):.2f} s |')


if __name__ == '__main__':
    main()
