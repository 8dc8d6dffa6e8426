"""A ranking in words and in JSON, the same for the terminal and for the report."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from axvlm_ros.backends.server import without_secrets
from axvlm_ros.dispatch import Settings
from axvlm_ros.loading import is_url
from axvlm_ros.replay.tuning.dataset import Dataset
from axvlm_ros.replay.tuning.parameters import parameter_text
from axvlm_ros.replay.tuning.ranking import Ranking, Result
from axvlm_ros.replay.tuning.scoring import Scores
from axvlm_ros.replay.tuning.statistics import Estimate

WIDTH = 80
COLUMNS = ('AUC', 'Precision', 'Recall', 'Unsure', 'On', 'Off')
LEGEND = (
    'In brackets: 95% intervals. On and Off are on_above and off_below. Precision, recall and '
    'unsure are from groups that the thresholds were not fitted to.'
)
_ESTIMATES = ('auc', 'precision', 'recall', 'unsure')


@dataclass(frozen=True)
class Summary:
    dataset: Dataset
    ranking: Ranking
    settings: Settings
    section: str
    """The key of the node's section in a parameter file."""

    @property
    def models(self) -> list[str]:
        all_scores = [*(result.scores for result in self.ranking.results), *self.ranking.failures]
        return list(dict.fromkeys(scores.model for scores in all_scores))

    def model_name(self, model: str) -> str:
        """Without its owner or folder, unless that tells it from another."""
        names = [each.rstrip('/').rpartition('/')[2] for each in self.models]
        name = names[self.models.index(model)]
        return without_secrets(model) if is_url(model) or names.count(name) > 1 else name

    def parameters(self, result: Result) -> str:
        """'' for a wording that no thresholds can mend."""
        if not result.is_usable:
            return ''
        return parameter_text(result, self.dataset, self.settings, self.section)

    @property
    def errors(self) -> list[str]:
        """One for all of a model's wordings that failed alike."""
        alike: dict[tuple[str, str], list[str]] = {}
        for scores in self.ranking.failures:
            alike.setdefault((scores.model, scores.problem), []).append(scores.question)
        return [
            f'{without_secrets(model)} has no result for {_questions(questions)}. {problem}'
            for (model, problem), questions in alike.items()
        ]

    def lines(self) -> list[str]:
        """For a terminal: the table, and the parameters of the best."""
        best = self.ranking.results[0]
        model = [f'Model: {without_secrets(best.scores.model)}'] * (len(self.models) == 1)
        advice = ['No wording tells yes from no, so there are no thresholds to suggest.']
        if text := self.parameters(best):
            advice = ['# Number 1, for the parameter file', *text.rstrip().split('\n')]
        return [*model, '', *self._table(), '', *_wrapped(LEGEND), '', *advice]

    def _table(self) -> list[str]:
        """Two lines a result, so that a long wording needs no column."""
        results = self.ranking.results
        rows = [COLUMNS, *map(cells, results)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        indent = ' ' * (len(str(len(results))) + 1)
        lines = [indent + '  '.join(map(str.ljust, row, widths)).rstrip() for row in rows]
        table = lines[:1]
        for number, (result, line) in enumerate(zip(results, lines[1:], strict=True), 1):
            model = f'  [{self.model_name(result.scores.model)}]' * (len(self.models) > 1)
            table += [*_wrapped(result.scores.question + model, f'{number:<{len(indent)}}'), line]
        return table

    def to_json(self) -> list[dict[str, Any]]:
        """Every item has every key, with None for what is unknown. Failures come last."""
        items = [self._item(result.scores, result) for result in self.ranking.results]
        return items + [self._item(scores, None) for scores in self.ranking.failures]

    def _item(self, scores: Scores, result: Result | None) -> dict[str, Any]:
        dataset, groups = self.dataset, self.dataset.groups
        item: dict[str, Any] = {
            'question': scores.question,
            'model': without_secrets(scores.model),
            'on_above': result and result.thresholds.on_above,
            'off_below': result and result.thresholds.off_below,
        }
        for name in _ESTIMATES:
            estimate: Estimate | None = getattr(result, name, None)
            item[name] = estimate and estimate.value
            item[f'{name}_interval'] = estimate and [estimate.low, estimate.high]
        own = [*result.warnings, *self.ranking.warnings] if result else []
        return item | {
            'tied_with_best': result and result.is_tied,
            'labels': dataset.labels.questions,
            'frames': {'yes': int(groups.labels.sum()), 'no': int((~groups.labels).sum())},
            'groups': {'yes': groups.count(True), 'no': groups.count(False)},
            'yaml': (result and self.parameters(result)) or None,
            'warnings': [*own, *dataset.warnings, *dataset.source_warnings],
            'error': None if result else scores.problem,
        }


def fact_lines(dataset: Dataset) -> list[str]:
    return [line for title, text in dataset.facts.items() for line in _wrapped(text, f'{title}: ')]


def cells(result: Result) -> tuple[str, ...]:
    """In the order of `COLUMNS`. Intervals are rounded outwards."""
    value, low, high = _hundredths(result.auc)
    shares = (
        each and _hundredths(each) for each in (result.precision, result.recall, result.unsure)
    )
    return (
        f'{value / 100:.2f} ({low / 100:.2f}-{high / 100:.2f})',
        *('{}% ({}-{})'.format(*share) if share else 'unknown' for share in shares),
        *(np.format_float_positional(each, min_digits=2) for each in result.thresholds),
    )


def _wrapped(text: str, lead: str = '') -> list[str]:
    indent = ' ' * len(lead)
    return textwrap.wrap(
        text, WIDTH, initial_indent=lead, subsequent_indent=indent, break_on_hyphens=False
    )


def _hundredths(estimate: Estimate) -> tuple[int, int, int]:
    """Only what is perfect shows as 100, or as 0."""
    value, low, high = (round(100 * each, 6) for each in estimate)
    shown = round(value) if value in (0, 100) else min(max(round(value), 1), 99)
    return shown, math.floor(low), math.ceil(high)


def _questions(questions: Sequence[str]) -> str:
    return f"'{questions[0][:80]}'" if len(questions) == 1 else f'{len(questions)} wordings'
