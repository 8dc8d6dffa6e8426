"""Peak memory for converting a large model, and then for answering with it.

The checkpoint has the published dimensions and random weights; by default it is MiniCPM-V-4's
4.1 billion parameters. It and its conversion go in the temporary folder, which needs 16 GB.
Peaks are of resident memory, so they count the pages of mapped files too.
"""

import argparse
import json
import logging
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from random_models import MODELS

import axvlm_ros

CONVERSION_LIMIT_GB = 4.0


def peak_gb() -> float:
    status = dict(line.split(':', 1) for line in Path('/proc/self/status').read_text().splitlines())
    return int(status['VmHWM'].split()[0]) * 1024 / 1e9


def size_gb(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob('*') if file.is_file()) / 1e9


class PeakRecorder(logging.Handler):
    """Notes the peak at the cache's last message, which comes before the result is loaded."""

    def __init__(self) -> None:
        super().__init__()
        self.figures: dict[str, float] = {}
        self._began = time.perf_counter()

    def emit(self, record: logging.LogRecord) -> None:
        seconds = time.perf_counter() - self._began
        self.figures = {'convert_peak_gb': peak_gb(), 'convert_seconds': seconds}


def convert_and_answer(folder: Path) -> dict[str, float]:
    recorder, logger = PeakRecorder(), logging.getLogger('axvlm_ros.backends.onnx.cache')
    logger.setLevel(logging.INFO)
    logger.addHandler(recorder)
    frame = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    with axvlm_ros.load(folder) as vlm:
        usage = vlm.ask(frame, max_tokens=17).usage
    return recorder.figures | {
        'answer_peak_gb': peak_gb(),
        'prompt_tokens': usage.prompt_tokens,
        'encode_seconds': usage.encode_time,
        'prefill_seconds': usage.prefill_time,
        'tokens_per_second': (usage.generated_tokens - 1) / usage.decode_time,
    }


def measure(family: str) -> dict[str, float]:
    model = MODELS[family]()
    with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as cache:
        model.write(Path(source))
        command = [sys.executable, __file__, '--child', source]
        output = subprocess.check_output(command, env=os.environ | {'AXVLM_CACHE': cache})
        return {
            'billion_parameters': sum(map(math.prod, model.shapes.values())) / 1e9,
            'checkpoint_gb': size_gb(Path(source)),
            'converted_gb': size_gb(Path(cache)),
            **json.loads(output),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('family', nargs='?', choices=MODELS, default='minicpmv')
    parser.add_argument('--child', type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        print(json.dumps(convert_and_answer(arguments.child)))
        return
    figures = measure(arguments.family)
    for name, value in figures.items():
        print(f'{name:20}{value:8.2f}')
    if figures['convert_peak_gb'] >= CONVERSION_LIMIT_GB:
        sys.exit(f'The conversion took more than {CONVERSION_LIMIT_GB} GB.')


if __name__ == '__main__':
    main()
