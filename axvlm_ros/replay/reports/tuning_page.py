"""The HTML page of `axvlm tune`: the ranking, both classes' probabilities, and the mistakes."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from axvlm_ros.backends.server import without_secrets
from axvlm_ros.replay.reports.page import render
from axvlm_ros.replay.reports.thumbnails import thumbnail
from axvlm_ros.replay.search.wording import counted
from axvlm_ros.replay.tuning.dataset import Dataset
from axvlm_ros.replay.tuning.groups import Floats
from axvlm_ros.replay.tuning.ranking import Result
from axvlm_ros.replay.tuning.summary import COLUMNS, LEGEND, Summary, cells
from axvlm_ros.replay.tuning.thresholds import OFF, ON, UNJUDGED, UNSURE, states_of

CARDS_PER_RESULT = 6
_TICKS = (0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999)
_GOLDEN = 0.618034  # Its multiples spread dots evenly, and the same on every run.


class Dot(NamedTuple):
    x: float
    y: float
    style: str
    title: str


class Card(NamedTuple):
    title: str
    style: str
    lines: list[str]
    origin: list[str]
    thumbnail: bytes


class Row(NamedTuple):
    result: Result
    model: str
    cells: tuple[str, ...]
    on_x: float
    off_x: float
    dots: list[Dot]
    cards: list[Card]
    left_out: int
    parameters: str


def write_tuning_page(path: Path, summary: Summary, cause: str = '') -> None:
    """`cause` says why the run ended early."""
    dataset, ranking = summary.dataset, summary.ranking
    frames = counted(len(dataset.frames), 'frame')
    questions = {result.scores.question for result in ranking.results}
    headline = f'{counted(len(questions), "wording")} on {frames}'
    warnings = [cause, *summary.errors, *ranking.warnings, *dataset.warnings]
    render(
        path,
        'tuning.html',
        headline=f'Incomplete: {headline}' if cause or ranking.failures else headline,
        model=' · '.join(map(without_secrets, summary.models)),
        warnings=[*filter(None, warnings), *dataset.source_warnings],
        sections=[],
        facts=dataset.facts,
        columns=COLUMNS,
        legend=LEGEND,
        ticks=list(zip(_x(np.array(_TICKS)), _TICKS, strict=True)),
        rows=[_row(summary, result) for result in ranking.results],
    )


def _row(summary: Summary, result: Result) -> Row:
    dataset, probabilities = summary.dataset, result.scores.probabilities
    states, xs = states_of(result.thresholds, probabilities), _x(probabilities)
    dots = []
    for order, number in enumerate(np.argsort(probabilities)):
        frame, probability = dataset.frames[number], probabilities[number]
        if not np.isnan(probability):
            y = (0.1 if frame.label else 0.6) + 0.3 * (order * _GOLDEN % 1)
            style = _style(states[number], frame.label)
            dots.append(Dot(xs[number], y, style, f'{frame.name}: {probability:.3f}'))
    on_x, off_x = _x(np.array(result.thresholds))
    mistakes = _mistakes(dataset, result)
    return Row(
        result,
        summary.model_name(result.scores.model),
        cells(result),
        on_x,
        off_x,
        dots,
        [_card(dataset, result, number) for number in mistakes[:CARDS_PER_RESULT]],
        len(mistakes[CARDS_PER_RESULT:]),
        summary.parameters(result),
    )


def _x(probabilities: Floats) -> Floats:
    """On a scale of log odds, as a wording may have all its answers near 0 or near 1."""
    clipped = np.clip(probabilities, _TICKS[0], _TICKS[-1])
    return np.asarray(0.5 + np.log(clipped / (1 - clipped)) / (2 * np.log(1 / _TICKS[0] - 1)))


def _style(state: int, label: bool) -> str:
    return 'unfinished' if state == UNSURE else 'passed' if (state == ON) == label else 'failed'


def _mistakes(dataset: Dataset, result: Result) -> list[int]:
    """The worst frame of each group that has a wrong or unsure one; the worst first."""
    groups, probabilities = dataset.groups, result.scores.probabilities
    right = np.where(groups.labels, ON, OFF)
    errors = np.abs(states_of(result.thresholds, probabilities) - right)
    held_out_errors = np.abs(result.held_out - right) * (result.held_out != UNJUDGED)
    distance = np.nan_to_num(np.abs(probabilities - groups.labels))
    worst: dict[int, int] = {}
    for number in np.lexsort([-distance, -held_out_errors, -errors]):
        if errors[number] or held_out_errors[number]:
            worst.setdefault(groups.numbers[number], number)
    return list(worst.values())


def _card(dataset: Dataset, result: Result, number: int) -> Card:
    frame, probability = dataset.frames[number], result.scores.probabilities[[number]]
    [state], held_out = states_of(result.thresholds, probability), result.held_out[number]
    check, planned = frame.checks[0], frame.planned
    lines = [
        f'Labelled {"yes" if frame.label else "no"}{" by the model" * check.is_unreviewed}',
        'No probability' if np.isnan(probability[0]) else f'P(yes) = {probability[0]:.3f}',
    ]
    title = _verdict(state, frame.label).capitalize()
    if held_out not in (state, UNJUDGED):
        title += f'; {_verdict(held_out, frame.label)} when held out'
    is_right = _style(state, frame.label) == 'passed'
    return Card(
        title,
        _style(held_out if is_right else state, frame.label),
        lines,
        [frame.name, Path(check.location).name],
        thumbnail(planned.task(), [planned.roi] if planned.roi.width else []),
    )


def _verdict(state: int, label: bool) -> str:
    if state == UNSURE:
        return 'unsure'
    return 'right' if (state == ON) == label else 'missed' if label else 'false alarm'
