"""What was said about each frame, and whether each check held."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from axvlm_ros.dispatch.finding import Findings
from axvlm_ros.dispatch.watch import Reading
from axvlm_ros.engine import Answer
from axvlm_ros.errors import Status
from axvlm_ros.replay.expectations import ExpectedState
from axvlm_ros.replay.search.wording import sighting_words
from axvlm_ros.replay.spec import Check, Spec


@dataclass(frozen=True)
class Sample:
    """The answer at one time; `mismatch` says why it is not the expected one."""

    seconds: float
    answer: Answer
    mismatch: str = ''
    thumbnail: bytes = field(default=b'', repr=False)
    """A JPEG, made only for a report that shows it."""
    title: str = ''
    """What a report calls it, if not by its time."""
    file: str = ''
    """The picture's name, in a folder."""

    @property
    def when(self) -> str:
        return f'{self.seconds:.3f} s' + f' ({self.file})' * bool(self.file)


@dataclass
class Outcome:
    check: Check
    topic: str
    planned: int = 0
    """How many times the check names. With fewer samples than that, it has no verdict."""
    samples: list[Sample] = field(default_factory=list)
    readings: list[tuple[float, Reading]] = field(default_factory=list)
    """For a check of a watch: all that the watch published, and when."""

    def add(
        self, seconds: float, reply: Answer | Findings, thumbnail: bytes = b'', title: str = ''
    ) -> None:
        """Findings are kept as an answer that has a line for each sighting.

        `title` is the name of a folder's picture.
        """
        expected: Any = self.check.expectation
        mismatch = expected.mismatch(reply) if reply.ok else reply.error
        if isinstance(reply, Findings):
            text = '\n'.join(map(sighting_words, reply.sightings)) or 'none found' * reply.ok
            reply = Answer(status=reply.status, error=reply.error, text=text)
        self.samples.append(Sample(seconds, reply, mismatch, thumbnail, file=title))

    @property
    def failures(self) -> list[Sample]:
        return [sample for sample in self.samples if sample.mismatch]

    @property
    def is_finished(self) -> bool:
        return len(self.samples) >= max(self.planned, 1)

    @property
    def verdict(self) -> str:
        return 'passed' if self.passed else 'failed' if self.is_finished else 'unfinished'

    @property
    def passed(self) -> bool:
        """A time that the recording doesn't reach fails a span, whatever its `min_share`."""
        if not self.is_finished:
            return False
        if any(sample.answer.status is Status.NO_FRAME for sample in self.samples):
            return False
        held = len(self.samples) - len(self.failures)
        return held / len(self.samples) >= self.check.span.min_share

    @property
    def summary(self) -> str:
        """For a span, how many of its times held, or were reached at all; else ''."""
        count = len(self.samples)
        if not self.is_finished:
            return f'not finished: {count} of {self.planned} times done' if count else 'not run'
        share = f'{self.check.span.min_share * 100:g}% needed'
        return f'{count - len(self.failures)} of {count} times held, {share}' if count > 1 else ''

    @property
    def inference_time(self) -> float:
        usages = [sample.answer.usage for sample in self.samples]
        return sum(use.encode_time + use.prefill_time + use.decode_time for use in usages)

    def explanation(self, most: int = 5) -> list[str]:
        """Lines that say what was asked, expected and got, and when."""
        failures = sorted(self._stretches(), key=lambda s: s[0].answer.status != Status.NO_FRAME)
        failures = [stretch for stretch in failures if stretch[0].mismatch]
        lines = [
            f'{self.check.location}: {self.check.query.question}',
            f'expected {self.check.expectation}',
            self.summary,
            *(f'{_when(stretch)}: {stretch[0].mismatch}' for stretch in failures[:most]),
            f'and {len(failures) - most} more' if len(failures) > most else '',
        ]
        return [line for line in lines if line]

    def _stretches(self) -> list[list[Sample]]:
        """Each sample alone; for a watch, neighbours in the same state together."""
        if not isinstance(self.check.expectation, ExpectedState):
            return [[sample] for sample in self.samples]
        groups = itertools.groupby(self.samples, lambda s: (s.answer.status, s.answer.choice))
        return [list(group) for _, group in groups]


def _when(stretch: list[Sample]) -> str:
    first, last = stretch[0], stretch[-1]
    if first.seconds == last.seconds:
        return f'at {first.when}'
    return f'from {first.when if first.file else f"{first.seconds:.3f}"} to {last.when}'


def unreviewed_note(outcomes: Sequence[Outcome]) -> str:
    """How many checks prove only that the model repeats itself; '' if none."""
    if not (count := sum(outcome.check.is_unreviewed for outcome in outcomes)):
        return ''
    return (
        f'{count} of {len(outcomes)} checks expect{"s" * (count == 1)} only what the model itself '
        "said, which may be wrong. Correct each, or delete its 'model_said' line to confirm it."
    )


@dataclass(frozen=True)
class Suite:
    """One spec's outcomes, in the order of its checks."""

    spec: Spec
    outcomes: list[Outcome]
    warnings: list[str]
