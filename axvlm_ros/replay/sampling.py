"""Which of a source's frames to take, for one moment or one every so often."""

import math

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.media.base import Media
from axvlm_ros.replay.media.pictures import Picture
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
    first = source.first_frame(topic)
    wanted[:first] = False
    wanted[np.searchsorted(times, times[first], side='right') - 1] = True
    return np.flatnonzero(wanted)


def locate_moment(source: Source, topic: str, at: float | None, max_frame_age: float) -> int:
    """The frame that `--at` means; with none, the first picture."""
    if at is None and (first := source.first_frame(topic)):
        return first
    if at and isinstance(source, Picture):
        raise BadRequestError(
            f"'{source.path}' is one picture, so it has no times. Leave out --at."
        )
    return source.locate(topic, at or 0.0, max_frame_age)
