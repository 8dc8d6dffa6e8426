"""Follows a recording's times in the order of writing, and sees where its clock was set back.

A message that is merely late lies before the other topics' messages. After a jump back, a topic
lands before its own earlier messages, and goes on from there.
"""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_PAUSE = 600 * 10**9
"""Nanoseconds with no message on any topic, beyond which the clock counts as set forward."""

HISTORY = 8
"""Of a topic, the last messages that count: more than video with B-frames reorders."""

_JITTER = 5 * 10**8
_LOOK_AHEAD = 256

Position = tuple[int, int, int]
"""A message's file, block and offset, which sort in the order of writing."""


class Entry(NamedTuple):
    time: int
    topic: str
    is_frame: bool
    position: Position


@dataclass
class Stretch:
    """Messages that are close in time. `first` is the one that was written first."""

    start: int
    end: int
    first: Position
    frames: int = 0


@dataclass
class Run:
    """What was written between two jumps back, summed up for each MAX_PAUSE of time."""

    first: Position
    stretches: dict[int, Stretch] = field(default_factory=dict)


class Clock:
    """Takes every message of every file. Its fields are up to date after `settle`."""

    def __init__(self) -> None:
        self.runs = [Run((0, 0, -1))]
        self.position = self.runs[0].first
        """Of the last message."""
        self._newest = -math.inf
        self._last_key: int | None = None
        self._behind: list[Entry] = []
        self._history: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=HISTORY))

    def add(self, entry: Entry) -> None:
        if entry.time < self._newest - _JITTER:
            self._behind.append(entry)
            if len(self._behind) == _LOOK_AHEAD:
                self._judge_behind(has_resumed=False)
        elif self._behind:
            self._judge_behind(has_resumed=True)
            self.add(entry)
        else:
            self._history[entry.topic].append(entry.time)
            self._keep(entry)

    def is_steady(self, times: NDArray[np.int64]) -> bool:
        """Whether messages at these times would all go on with one stretch, and none be behind."""
        newest, earliest = np.maximum.accumulate(times), int(times.min())
        return (
            not self._behind
            and earliest >= self._newest - _JITTER
            and _key(earliest) == _key(int(newest[-1]))
            and bool((newest - times).max() <= _JITTER)
        )

    def settle(self) -> int | None:
        """Judge what is still open, and give the time that the recording has reached."""
        while self._behind:
            self._judge_behind(has_resumed=False)
        if self._last_key is None:
            return None
        stretches = self.runs[-1].stretches
        return (stretches.get(self._last_key + 1) or stretches[self._last_key]).end

    def _judge_behind(self, has_resumed: bool) -> None:
        behind, self._behind = self._behind, []
        jump = self._find_jump(behind)
        for entry in behind[:jump]:
            if not self._rewinds(entry):  # A stray one must not hide a jump that follows.
                self._history[entry.topic].append(entry.time)
            self._keep(entry)
        if jump is not None:
            self.runs.append(Run(behind[jump].position))
            self._newest = -math.inf
            self._history.clear()
            for entry in behind[jump:]:
                self.add(entry)
        elif not has_resumed:
            self._newest = max(entry.time for entry in behind)

    def _find_jump(self, behind: list[Entry]) -> int | None:
        """Of a few messages only frames count: latched topics and /tf have many publishers."""
        for number, entry in enumerate(behind):
            if (entry.is_frame or len(behind) == _LOOK_AHEAD) and self._rewinds(entry):
                later = behind[number + 1 :]
                if any(each.topic == entry.topic and each.time > entry.time for each in later):
                    while number and behind[number - 1].time <= entry.time + _JITTER:
                        number -= 1
                    return number
        return None

    def _rewinds(self, entry: Entry) -> bool:
        """Whether it lands before several of its topic's messages, which a B-frame does not."""
        history = list(self._history[entry.topic])
        last = history[-3:]
        if len(last) > 1 and last == sorted(last) and entry.time <= last[0] < last[-1]:
            return True
        return len(history) == HISTORY and entry.time < min(history)

    def _keep(self, entry: Entry) -> None:
        time, _, is_frame, self.position = entry
        self._last_key = key = _key(time)
        stretches = self.runs[-1].stretches
        if not (stretch := stretches.get(key)):
            stretch = stretches[key] = Stretch(time, time, self.position)
        if time > stretch.end:
            stretch.end = time
        elif time < stretch.start:
            stretch.start = time
        stretch.frames += is_frame
        if time > self._newest:
            self._newest = time


def _key(time: int) -> int:
    return (time - 1) // MAX_PAUSE  # Time zero stands alone.
