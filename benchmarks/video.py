"""What an H.264 camera costs: to store its packets, to answer, and to read a whole bag.

The camera pans over a photo at 720p and 30 Hz, with a key frame every second. Each figure stands
beside PyAV alone on the same packets.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import av
import numpy as np
from PIL import Image
from skimage import data

sys.path.insert(0, str(Path(__file__).parents[1]))

from axvlm_ros.dispatch.cameras import Camera
from axvlm_ros.dispatch.clock import Clock
from axvlm_ros.dispatch.settings import Settings
from axvlm_ros.frames import decode
from axvlm_ros.replay.bags.bag import Bag
from test.frames.videos import encode, packet_message
from test.replay.raw_topics import video_topic, write

GROUP = 30
Packets = list[tuple[int, bytes]]


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    """The least of three runs."""
    runs = []
    for _ in range(3):
        began = time.process_time()
        work(*arguments)
        runs.append(time.process_time() - began)
    return min(runs)


def pyav(packets: Packets, to_rgb: bool) -> None:
    decoder = av.CodecContext.create('h264', 'r')
    decoder.thread_count = 1
    for _, packet in packets:
        for frame in decoder.decode(av.Packet(packet)):
            if to_rgb:
                frame.to_ndarray(format='rgb24')


def store(packets: Packets) -> Camera:
    camera = Camera('front', Settings(), Clock(lambda: 1.0, lambda: 1.0))
    for packet in packets:
        camera.add(packet_message(*packet))
    return camera


def answer(packets: Packets) -> None:
    decode(store(packets).fresh_frame().message)


def read(path: Path) -> None:
    with Bag(path) as bag:
        for frame in bag.frames('/front', range(len(bag.times('/front')))):
            frame.message()


def main() -> None:
    photo = np.array(Image.fromarray(data.coffee()).resize((1280 + 4 * GROUP, 720)))
    pictures = [photo[:, 4 * step :][:, :1280].copy() for step in range(GROUP)]
    group = encode('h264', pictures, key_period=GROUP)

    def report(name: str, ours: float, theirs: float) -> None:
        print(f'{name:46} {1000 * ours:8.1f} ms   {ours / theirs:6.3f} of PyAV')

    minute = group * 60
    report('Storing a minute', cpu_seconds(store, minute), cpu_seconds(pyav, minute, False))
    report('The last frame of a group', cpu_seconds(answer, group), cpu_seconds(pyav, group, False))
    for groups in (3, 30):
        with tempfile.TemporaryDirectory() as folder:
            path = write(Path(folder) / 'bag.mcap', video_topic(group * groups))
            ours, theirs = cpu_seconds(read, path), cpu_seconds(pyav, group * groups, True)
        report(f'Every frame of a bag of {groups * GROUP}', ours, theirs)


if __name__ == '__main__':
    main()
