"""A process that saves frames until it is killed, and prints each one's number once it is saved."""

import itertools
import sys
from pathlib import Path

from axvlm_ros.recall.store import Store
from test.recall.scenes import noise, save

if __name__ == '__main__':
    store = Store(Path(sys.argv[1]), 'colours')
    for number in itertools.count(int(sys.argv[2])):
        save(store, noise(number), 300_000, seen=number)
        print(number, flush=True)
