"""The report's plots of probability over time. Every `x` runs from 0 to 1."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from axvlm_ros.dispatch.runtime import TICK
from axvlm_ros.errors import Status
from axvlm_ros.replay.expectations import ExpectedChoice, ExpectedState, probability_of, state_name
from axvlm_ros.replay.outcomes import Outcome, Sample


class Point(NamedTuple):
    x: float
    probability: float
    seconds: float
    style: str = ''


class Band(NamedTuple):
    """A stretch of time, drawn as a labelled bar."""

    left: float
    right: float
    label: str
    style: str


@dataclass(frozen=True)
class Plot:
    choice: str
    thresholds: dict[float, str]
    """Dashed lines, and their labels."""
    points: list[Point]
    lines: list[tuple[Point, Point]]
    ticks: list[tuple[float, str]]
    bands: dict[str, list[Band]] = field(default_factory=dict)
    """Rows of bars above the plot, by title."""


def choice_plot(samples: Sequence[Sample], expected: ExpectedChoice, passed: str) -> Plot | None:
    """None with no span or no probability. `passed` is the style of a sample that held."""
    if not samples or samples[0].seconds == samples[-1].seconds:
        return None
    first, length = samples[0].seconds, samples[-1].seconds - samples[0].seconds

    def point(sample: Sample) -> Point | None:
        probability = probability_of(expected.choice, sample.answer)
        x, style = (sample.seconds - first) / length, 'failed' if sample.mismatch else passed
        return None if probability is None else Point(x, probability, sample.seconds, style)

    points = [point(sample) for sample in samples]
    if not any(points):
        return None
    lines = [(start, end) for start, end in itertools.pairwise(points) if start and end]
    thresholds, ticks = {expected.min_confidence: ''}, _ticks(first, first + length)
    return Plot(expected.choice, thresholds, list(filter(None, points)), lines, ticks)


def watch_plot(outcome: Outcome, expected: ExpectedState) -> Plot | None:
    """A watch's state and probability over the check's span, and a few periods before it."""
    samples, settings = outcome.samples, expected.settings
    if not outcome.readings or samples[0].answer.status is Status.NO_FRAME:
        return None  # The recording does not reach the span.
    first = max(samples[0].seconds - 3 * settings.period, 0.0)
    last = samples[-1].seconds + min(outcome.check.span.every, TICK)

    def x(seconds: float) -> float:
        return min(max((seconds - first) / (last - first), 0.0), 1.0)

    points, lines, states = [], [], []
    ends = [*(seconds for seconds, _ in outcome.readings[1:]), last]
    for (start, reading), end in zip(outcome.readings, ends, strict=True):
        if x(start) == x(end):
            continue
        state = state_name(reading.state)
        states.append(Band(x(start), x(end), state, state))
        if not math.isnan(reading.probability):
            point = Point(x(start), reading.probability, start)
            points += [point] if start >= first else []
            lines.append((point, point._replace(x=x(end))))  # A reading stands until the next.
    ends = [*(sample.seconds for sample in samples[1:]), last]
    verdicts = [
        Band(x(sample.seconds), x(end), expected.state, 'failed' if sample.mismatch else 'passed')
        for sample, end in zip(samples, ends, strict=True)
    ]
    thresholds = {settings.off_below: 'off_below', settings.on_above: 'on_above'}
    bands = {'Expected': _merged(verdicts), 'Watch': _merged(states)}
    return Plot('yes', thresholds, points, lines, _ticks(first, last), bands)


def _merged(bands: list[Band]) -> list[Band]:
    """Neighbours of one style joined into one."""
    groups = (list(group) for _, group in itertools.groupby(bands, lambda band: band.style))
    return [group[0]._replace(right=group[-1].right) for group in groups]


def _ticks(first: float, last: float) -> list[tuple[float, str]]:
    """At most eight labels, at multiples of 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10((last - first) / 7))
    step = next(n * power for n in (1, 2, 5, 10) if (last - first) / (n * power) < 8)
    numbers = range(math.ceil(first / step - 1e-6), math.floor(last / step + 1e-6) + 1)
    return [((n * step - first) / (last - first), f'{n * step:.10g} s') for n in numbers]
