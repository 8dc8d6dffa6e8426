"""One HTML file that needs no network and runs no script: thumbnails, answers and plots."""

import base64
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from axvlm_ros.backends.server import without_secrets
from axvlm_ros.dispatch import Settings
from axvlm_ros.replay.describing import Description, SampledBag
from axvlm_ros.replay.expectations import ExpectedChoice, ExpectedState
from axvlm_ros.replay.outcomes import Outcome, Sample, Suite
from axvlm_ros.replay.reports.files import atomic_write
from axvlm_ros.replay.reports.plots import Plot, choice_plot, watch_plot
from axvlm_ros.replay.reports.thumbnails import thumbnail
from axvlm_ros.replay.search.wording import counted

CARDS_PER_CHECK = 12


@dataclass(frozen=True)
class Section:
    title: str
    verdict: str
    """'passed', 'failed', or '' where nothing was expected."""
    facts: dict[str, str]
    samples: Sequence[Sample]
    plot: Plot | None = None
    left_out: int = 0


def write_test_page(path: Path, model: str, suites: Sequence[Suite]) -> None:
    sections = [_section(suite, outcome) for suite in suites for outcome in suite.outcomes]
    failed = sum(section.verdict == 'failed' for section in sections)
    total = counted(len(sections), 'check')
    headline = f'{failed} of {total} failed' if failed else f'{total} passed'
    sections.sort(key=lambda section: section.verdict != 'failed')
    warnings = [warning for suite in suites for warning in suite.warnings]
    write_page(path, headline, model, sections, warnings)


class ReplayPage:
    """Gathers descriptions as they come, keeping only their thumbnails."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._samples: dict[SampledBag, list[Sample]] = {}

    def add(self, description: Description) -> None:
        task, answer = description.task, description.answer
        sample = Sample(task.frame.seconds, answer, answer.error, thumbnail(task))
        self._samples.setdefault(description.sampled, []).append(sample)

    def write(self, path: Path) -> None:
        sections = [self._section(sampled, samples) for sampled, samples in self._samples.items()]
        sections.sort(key=lambda section: not section.samples[0].mismatch)
        count = sum(len(section.samples) for section in sections)
        headline = f'{counted(count, "frame")} from {counted(len(sections), "bag")}'
        warnings = [warning for sampled in self._samples for warning in sampled.bag.warnings]
        write_page(path, headline, self._settings.model, sections, warnings)

    def _section(self, sampled: SampledBag, samples: list[Sample]) -> Section:
        facts = {'Question': samples[0].answer.question, 'Topic': sampled.binding.topic}
        plot = choice_plot(samples, ExpectedChoice('yes', self._settings.min_confidence), '')
        failures_first = sorted(samples, key=lambda sample: not sample.mismatch)
        return Section(str(sampled.bag.path), '', facts, failures_first, plot)


def write_page(
    path: Path, headline: str, model: str, sections: Sequence[Section], warnings: Sequence[str]
) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters['base64'] = lambda data: base64.b64encode(data).decode()
    pieces = templates.get_template('page.html').generate(
        headline=headline, model=without_secrets(model), sections=sections, warnings=warnings
    )
    with atomic_write(path) as file:
        file.writelines(piece.encode(errors='replace') for piece in pieces)


def _section(suite: Suite, outcome: Outcome) -> Section:
    check, expected, samples = outcome.check, outcome.check.expectation, outcome.samples
    facts = {'Question': check.query.question, 'Expected': str(expected)}
    plot = None
    if isinstance(expected, ExpectedChoice):
        plot = choice_plot(samples, expected, 'passed')
    elif isinstance(expected, ExpectedState):
        plot = watch_plot(outcome, expected)
        facts['Timing'] = f'period {expected.settings.period:g} s, latency {check.latency:g} s'
        # One reading stands for many samples, and needs one card.
        samples = [next(same) for _, same in itertools.groupby(samples, lambda s: s.answer)]
    facts['Result'] = outcome.summary
    facts['Source'] = f'{check.location} · {suite.spec.bag.name} · {outcome.topic}'
    shown = _evenly_spaced([s for s in samples if s.mismatch], CARDS_PER_CHECK)
    shown += _evenly_spaced([s for s in samples if not s.mismatch], CARDS_PER_CHECK - len(shown))
    shown.sort(key=lambda sample: sample.seconds)
    verdict = 'passed' if outcome.passed else 'failed'
    return Section(check.name, verdict, facts, shown, plot, len(samples) - len(shown))


def _evenly_spaced(samples: Sequence[Sample], most: int) -> list[Sample]:
    """At most that many, evenly apart."""
    count = min(most, len(samples))
    return [samples[number * len(samples) // count] for number in range(count)]
