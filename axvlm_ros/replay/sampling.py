"""Which of a source's frames to take, for one every so often."""

import math

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.replay.media.base import Media
from axvlm_ros.replay.source import Source


def sample_frames(
    source: Source, topic: str, every: float, max_frame_age: float
) -> NDArray[np.intp]:
    """The first frame, and each that is the fresh, newest one at some multiple of `every`."""
    end_ns = round(source.duration * 1e9) + 1
    if isinstance(source, Media):  # Its frames never grow stale.
        end_ns, max_frame_age = source.end_ns, math.inf
    times = source.times(topic) - source.start_ns
    step = max(1, round(min(every, 1e9) * 1e9))
    ticks = -(-times // step) * step
    replaced = np.append(times[1:], end_ns)
    wanted = (ticks < replaced) & (ticks - times <= max_frame_age * 1e9)
    wanted[np.searchsorted(times, times[0], side='right') - 1] = True
    return np.flatnonzero(wanted)
