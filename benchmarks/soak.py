"""The runtime's seeded property test at length: its promises hold, and its memory stays flat.

It runs test/dispatch/soak.py, on a fake clock and with a stand-in for the model, and raises if a
promise is broken. Memory is the process's resident size after a garbage collection.
"""

import argparse
import gc
import logging
import sys
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from test.dispatch.soak import Soak

PARTS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--requests', type=int, default=100_000)
    parser.add_argument('--seed', type=int, default=0)
    arguments = parser.parse_args()
    logging.disable()  # The model's faults are logged.
    soak, sizes = Soak(arguments.seed), []
    print('| Requests | Resident MB | Python objects |\n|---|---|---|')
    for _ in range(PARTS):
        soak.send(arguments.requests // PARTS)
        gc.collect()
        sizes.append(psutil.Process().memory_info().rss / 1e6)
        objects = len(gc.get_objects())
        print(f'| {soak.counts["requests"]:,} | {sizes[-1]:.1f} | {objects:,} |', flush=True)
    soak.settle()
    print(f'\nMemory at the end, over that after the first tenth: {sizes[-1] / sizes[0]:.3f}')
    print(f'In {soak.steady / 3600:.1f} simulated hours:')
    for name, count in soak.counts.most_common():
        print(f'{count:10,} {name}')


if __name__ == '__main__':
    main()
