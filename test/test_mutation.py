"""The mutation runs' counts mean something only if their harness sees each fault."""

import os
import random
import signal
from contextlib import suppress

import numpy as np

from benchmarks.mutation import mutate, run_cases


def spin():
    while True:
        pass


def swallow():
    with suppress(MemoryError):
        bytearray(2**60)


def test_each_fault_is_counted_and_the_run_goes_on():
    faults = [
        lambda: 1 / 0,
        lambda: os.kill(os.getpid(), signal.SIGKILL),
        spin,
        swallow,
        lambda: np.empty(3 * 10**9, np.uint8),
        lambda: np.empty(10**8, np.uint8),
    ]

    def case(number):
        faults[number]()
        return 'same', ''

    tally = run_cases(case, range(len(faults)), seconds=0.5)
    outcomes = [outcome for outcome, _ in tally.results.values()]
    assert outcomes == ['traceback', 'traceback', 'hang', 'oversized', 'oversized', 'same']
    assert '| oversized | 2 |' in tally.table()


def test_a_mutation_follows_its_seed_and_changes_only_where_it_says():
    data, kinds = bytes(range(256)) + bytes(100), set()
    for seed in range(200):
        mutation = mutate(data, random.Random(seed))
        kinds.add(mutation.kind)
        assert mutation == mutate(data, random.Random(seed))
        assert mutation.data != data
        assert mutation.data.startswith(data[: mutation.start])
        assert mutation.data.endswith(data[mutation.end :])
    assert kinds == {'bit flip', 'truncation', 'huge length', 'splice'}
