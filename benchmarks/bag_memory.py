"""Peak memory for reading a bag, and for reading one ten times its size.

Each bag holds raw 720p frames at 30 Hz. A fresh process opens it and decodes a frame a second,
as `axvlm replay` does. The bags are written to the temporary folder, one at a time.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from axvlm_ros.frames import decode
from axvlm_ros.replay.bags.bag import Bag
from axvlm_ros.replay.bags.storage import IMAGE

WIDTH, HEIGHT, RATE = 1280, 720, 30


def write(path: Path, storage: str, gigabytes: float) -> None:
    is_ros1 = storage == 'ros1'
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    stamp = store.types['builtin_interfaces/msg/Time'](0, 0)
    header = store.types['std_msgs/msg/Header'](*[0] * is_ros1, stamp, 'camera')
    pixels = np.random.default_rng(0).integers(0, 256, WIDTH * HEIGHT * 3, np.uint8)
    message = store.types[IMAGE](header, HEIGHT, WIDTH, 'rgb8', 0, WIDTH * 3, pixels)
    data = (store.serialize_ros1 if is_ros1 else store.serialize_cdr)(message, IMAGE)
    with (
        rosbag1.Writer(path)
        if is_ros1
        else rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
    ) as writer:
        connection = writer.add_connection('/camera', IMAGE, typestore=store)
        for number in range(round(gigabytes * 1e9 / len(data))):
            writer.write(connection, number * 10**9 // RATE, data)


def read(path: Path) -> dict[str, float]:
    began = time.perf_counter()
    with Bag(path) as bag:
        open_time = time.perf_counter() - began
        for second in range(int(bag.duration) + 1):
            decode(bag.frame('/camera', bag.locate('/camera', second, 2.0)).message())
    # Not getrusage: its peak is inherited from the parent process.
    status = dict(line.split(':', 1) for line in Path('/proc/self/status').read_text().splitlines())
    return {'peak_mb': int(status['VmHWM'].split()[0]) * 1024 / 1e6, 'open_seconds': open_time}


def measure(storage: str, gigabytes: float) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, 'bag'), storage, gigabytes)
        command = [sys.executable, __file__, '--read', f'{folder}/bag']
        return json.loads(subprocess.check_output(command))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--gigabytes', type=float, default=5.0, help='of the larger bag')
    parser.add_argument('--storage', choices=['mcap', 'sqlite3', 'ros1'], action='append')
    parser.add_argument('--json', action='store_true')
    parser.add_argument('--read', type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.read:
        print(json.dumps(read(options.read)))
        return
    results = {}
    for storage in options.storage or ['mcap']:
        small, large = (measure(storage, options.gigabytes * share) for share in (0.1, 1))
        ratio = large['peak_mb'] / small['peak_mb']
        results[storage] = {'small': small, 'large': large, 'memory_ratio': ratio}
        if not options.json:
            print(
                f'{storage}: {small["peak_mb"]:.0f} MB at {options.gigabytes / 10:g} GB, '
                f'{large["peak_mb"]:.0f} MB at {options.gigabytes:g} GB (ratio {ratio:.2f}); '
                f'the larger opens in {large["open_seconds"]:.2f} s'
            )
    if options.json:
        print(json.dumps(results))


if __name__ == '__main__':
    main()
