"""Damage one file of a tiny model at a time, load the model and ask it something.

A case may load or be refused by an error that names the file or its folder. A damaged conversion
must give the sound one's numbers. Anything else is a fault, and the exit status is 1.
"""

import argparse
import ast
import json
import logging
import os
import random
import shutil
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from axvlm_ros.backends.axera.files import check_package_file
from axvlm_ros.errors import VlmError
from benchmarks import tiny_models
from benchmarks.mutation import FAULTS, MUTATORS, Mutation, Tally, mutate, run_cases
from benchmarks.tiny_models import TinyModel
from test.simulator.npu import attach

OUTCOMES = LOADED, REBUILT, REFUSED, UNNAMED = 'loaded', 'rebuilt', 'refused', 'refused, no file'
_CONVERTED = 'converted '
_ODD_VALUES = (
    None, True, 0, -1, 1, 3, 1000, 2**16, 2**18, 2**24, 2**31, 10**12, 10**30, 0.5, 1e308,
    float('nan'), '', 'x', '\0', '\ud800', '../x', [], [1], [[0]], [10**9] * 3, {}, {'x': 1},
)  # fmt: skip


def swap_value(value: Any, rng: random.Random) -> Any:
    """One value, at any depth, is lost or becomes another type or a huge number."""
    if not isinstance(value, dict | list) or not value:
        return rng.choice(_ODD_VALUES)
    keys = list(value) if isinstance(value, dict) else list(range(len(value)))
    weights = [min(len(str(value[key])), 400) ** 0.5 for key in keys]
    [key], chance = rng.choices(keys, weights), rng.random()
    if chance < 0.1:
        del value[key]
    else:
        value[key] = swap_value(value[key] if chance > 0.2 else None, rng)
    return value


def json_value(data: bytes, rng: random.Random) -> Mutation:
    text = json.dumps(swap_value(json.loads(data), rng)) if rng.random() > 0.01 else '[' * 10**5
    return Mutation('JSON value', 0, len(data), text.encode())


def safetensors_field(data: bytes, rng: random.Random) -> Mutation:
    end = 8 + int.from_bytes(data[:8], 'little')
    header = json_value(data[8:end], rng).data
    return Mutation('header field', 0, end, len(header).to_bytes(8, 'little') + header + data[end:])


def npy_field(data: bytes, rng: random.Random) -> Mutation:
    end = 10 + int.from_bytes(data[8:10], 'little')
    fields = ast.literal_eval(data[10:end].decode())
    fields = swap_value(fields | {'shape': list(fields['shape'])}, rng)
    if rng.random() < 0.3:
        fields['descr'] = rng.choice(('<i4', '|O', '<U1', '|V4', '>f4', '<c8', '<f2', '|S0'))
    if isinstance(fields.get('shape'), list):
        fields['shape'] = tuple(fields['shape'])
    header = ascii(fields).encode()
    start = data[:8] + len(header).to_bytes(2, 'little')
    return Mutation('header field', 0, end, start + header + data[end:])


_FIELD_MUTATORS = {'.json': json_value, '.safetensors': safetensors_field, '.npy': npy_field}


class Target(NamedTuple):
    model: TinyModel
    file: Path


class Cases:
    """Each case takes a kind of file in turn, then one such file and a mutation at random."""

    def __init__(self, root: Path, models: Iterable[TinyModel], seed: int) -> None:
        self._root, self._seed = root, seed
        self._targets: dict[str, list[Target]] = defaultdict(list)
        self._sound: dict[Path, list[float]] = {}
        for model in models:
            cache = self._cache(model)
            os.environ['AXVLM_CACHE'] = str(cache)
            self._sound[model.folder] = model.run(model.folder)
            for file in sorted([*model.folder.rglob('*'), *cache.glob('onnx/*/*')]):
                if file.is_file() and file.stat().st_size and file.suffix != '.txt':
                    self._targets[_kind(model, file)].append(Target(model, file))
        # The configs have the most fields.
        self._turns = sorted(self._targets) + ['config.json'] * (len(self._targets) // 3)

    def kind(self, number: int) -> str:
        return self._turns[number % len(self._turns)]

    def __call__(self, number: int) -> tuple[str, str]:
        rng, kind = random.Random(f'{self._seed} {number}'), self.kind(number)
        model, file = rng.choice(self._targets[kind])
        fields = [_FIELD_MUTATORS[file.suffix]] * 8 if file.suffix in _FIELD_MUTATORS else []
        mutation = mutate(file.read_bytes(), rng, [*MUTATORS, *fields])
        work = self._root / 'case'
        shutil.rmtree(work, ignore_errors=True)
        os.environ['AXVLM_CACHE'] = str(work / 'cache')
        original = self._cache(model) if kind.startswith(_CONVERTED) else model.folder
        copy = work / ('cache' if kind.startswith(_CONVERTED) else 'model')
        shutil.copytree(original, copy)
        damaged = copy / file.relative_to(original)
        damaged.write_bytes(mutation.data)
        what = f'{mutation.kind} in {model.folder.name}/{file.name}'
        if kind.startswith(_CONVERTED):
            if model.run(model.folder) != self._sound[model.folder]:
                raise AssertionError(f'After {what}, the model gives other numbers.')
            return LOADED if damaged.read_bytes() == mutation.data else REBUILT, what
        try:
            if kind == '.axmodel':  # The rest of it is the driver's to read.
                check_package_file(damaged)
            else:
                model.run(copy, with_grammar=file.stem in ('tokenizer', 'ice_text'))
        except VlmError as error:
            return REFUSED if str(work) in str(error) else UNNAMED, f'{what}: {error}'
        return LOADED, what

    def _cache(self, model: TinyModel) -> Path:
        return self._root / 'converted' / model.folder.name


def _kind(model: TinyModel, file: Path) -> str:
    if model.folder not in file.parents:
        return _CONVERTED + (file.name if file.name == 'manifest.json' else file.suffix)
    if file.name == 'config.json':
        return 'NPU config.json' if model.on_npu else file.name
    is_named = file.suffix in ('.json', '.onnx', '.jinja')
    return file.name if is_named else file.suffix


def table(cases: Cases, tally: Tally) -> str:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for number, (outcome, _) in tally.results.items():
        counts[cases.kind(number)][outcome] += 1
    names = [*OUTCOMES, *FAULTS]
    rows = [['File', *names], ['---'] * (1 + len(names))]
    for kind, count in [*sorted(counts.items()), ('all', tally.counts)]:
        rows.append([kind, *(f'{count[name]:,}' for name in names)])
    return '\n'.join(f'| {" | ".join(row)} |' for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--seed', type=int, default=0)
    parser.add_argument('--cases', type=int, default=3000)
    parser.add_argument('--kind', default='', help='only the kinds of file that hold this text')
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter('ignore', RuntimeWarning)  # numpy's, about weights that are now NaN.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv('HF_HUB_OFFLINE', '1')
        attach(patch).instant = 1  # The NPU's graphs compute nothing.
        cases = Cases(Path(folder), tiny_models.all_models(Path(folder)), arguments.seed)
        numbers = [n for n in range(arguments.cases) if arguments.kind in cases.kind(n)]
        tally = run_cases(cases, numbers)
    report = [*tally.details(UNNAMED, *FAULTS), table(cases, tally)]
    print('\n'.join(report).encode(errors='replace').decode())
    return int(any(tally.counts[fault] for fault in FAULTS))


if __name__ == '__main__':
    sys.exit(main())
