"""One HTML file that needs no network and runs no script: thumbnails, answers and plots."""

import base64
import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from axvlm_ros.backends.server import without_secrets
from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.replay.describing import Description, SampledSource
from axvlm_ros.replay.expectations import ExpectedChoice, ExpectedState
from axvlm_ros.replay.media.base import Media
from axvlm_ros.replay.outcomes import Outcome, Sample, Suite, unreviewed_note
from axvlm_ros.replay.reports.files import atomic_write
from axvlm_ros.replay.reports.plots import Plot, choice_plot, watch_plot
from axvlm_ros.replay.search.wording import counted

CARDS_PER_CHECK = 12
_ORDER = ('failed', 'unfinished', 'passed')


@dataclass(frozen=True)
class Section:
    title: str
    verdict: str
    """'passed', 'failed', 'unfinished', or '' where nothing was expected."""
    facts: dict[str, str]
    samples: Sequence[Sample]
    plots: Sequence[Plot] = ()
    left_out: int = 0


def write_test_page(path: Path, model: str, suites: Sequence[Suite], cause: str = '') -> None:
    """`cause` says why the run ended early."""
    outcomes = [outcome for suite in suites for outcome in suite.outcomes]
    sections = [_section(outcome, cause) for outcome in outcomes]
    count = Counter(section.verdict for section in sections)
    total = counted(len(sections), 'check')
    headline = f'{count["failed"]} of {total} failed' if count['failed'] else f'{total} passed'
    warnings = [warning for suite in suites for warning in suite.warnings]
    if note := unreviewed_note(outcomes):
        warnings.insert(0, note)
    if cause:
        done = len(sections) - count['unfinished']
        headline = f'Incomplete: {done} of {total} finished, {count["failed"]} failed'
        warnings.insert(0, cause)
    sections.sort(key=lambda section: _ORDER.index(section.verdict))
    write_page(path, headline, model, sections, warnings)


class ReplayPage:
    """Gathers descriptions as they come, keeping only their thumbnails."""

    def __init__(self, query: Query, settings: Settings, planned: int) -> None:
        self._query = query
        self._settings = settings
        self._planned = planned
        self._samples: dict[SampledSource, list[Sample]] = {}

    def add(self, each: Description) -> None:
        answer = each.answer
        sample = Sample(each.seconds, answer, answer.error, each.thumbnail, file=each.file)
        self._samples.setdefault(each.sampled, []).append(sample)

    def write(self, path: Path, cause: str = '') -> None:
        """`cause` says why the run ended early."""
        sections = [self._section(sampled, samples) for sampled, samples in self._samples.items()]
        sections.sort(key=lambda section: not section.samples[0].mismatch)
        count = sum(len(section.samples) for section in sections)
        sources = [sampled.source for sampled in self._samples]
        kind = 'source' if any(isinstance(source, Media) for source in sources) else 'bag'
        headline = f'{counted(count, "frame")} from {counted(len(sections), kind)}'
        warnings = [warning for source in sources for warning in source.warnings]
        if cause:
            headline = f'Incomplete: {count:,} of {counted(self._planned, "frame")}'
            warnings.insert(0, cause)
        write_page(path, headline, self._settings.model, sections, warnings)

    def _section(self, sampled: SampledSource, samples: list[Sample]) -> Section:
        query, least = self._query, self._settings.min_confidence
        facts = {
            'Question': query.question,
            'Choices': ', '.join(query.choices),
            'Topic': sampled.binding.topic,
        }
        choices = query.choices or ['yes']
        plots = [choice_plot(samples, ExpectedChoice(choice, least), '') for choice in choices]
        failures_first = sorted(samples, key=lambda sample: not sample.mismatch)
        return Section(str(sampled.source.path), '', facts, failures_first, [*filter(None, plots)])


def write_page(
    path: Path, headline: str, model: str, sections: Sequence[Section], warnings: Sequence[str]
) -> None:
    model = without_secrets(model)
    render(path, 'page.html', headline=headline, model=model, sections=sections, warnings=warnings)


def render(path: Path, template: str, **values: object) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters['base64'] = lambda data: base64.b64encode(data).decode()
    pieces = templates.get_template(template).generate(values)
    with atomic_write(path) as file:
        file.writelines(piece.encode(errors='replace') for piece in pieces)


def _section(outcome: Outcome, cause: str) -> Section:
    check, expected, samples = outcome.check, outcome.check.expectation, outcome.samples
    facts = {'Question': check.query.question, 'Expected': str(expected)}
    plot = None
    if isinstance(expected, ExpectedChoice):
        plot = choice_plot(samples, expected, 'passed' if outcome.is_finished else '')
    elif isinstance(expected, ExpectedState) and outcome.is_finished:
        plot = watch_plot(outcome, expected)
        facts['Timing'] = f'period {expected.settings.period:g} s, latency {check.latency:g} s'
        # One reading stands for many samples, and needs one card.
        samples = [next(same) for _, same in itertools.groupby(samples, lambda s: s.answer)]
    facts['Result'] = outcome.summary
    facts['Cause'] = '' if outcome.is_finished else cause
    facts['Source'] = ' · '.join(filter(None, (check.location, check.source.name, outcome.topic)))
    shown = _evenly_spaced([s for s in samples if s.mismatch], CARDS_PER_CHECK)
    shown += _evenly_spaced([s for s in samples if not s.mismatch], CARDS_PER_CHECK - len(shown))
    shown.sort(key=lambda sample: sample.seconds)
    plots = [plot] if plot else []
    return Section(check.name, outcome.verdict, facts, shown, plots, len(samples) - len(shown))


def _evenly_spaced(samples: Sequence[Sample], most: int) -> list[Sample]:
    """At most that many, evenly apart."""
    count = min(most, len(samples))
    return [samples[number * len(samples) // count] for number in range(count)]
