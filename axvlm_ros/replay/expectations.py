"""What a check wants of an answer."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from axvlm_ros.dispatch.finding import Findings
from axvlm_ros.dispatch.settings import WatchSettings
from axvlm_ros.dispatch.thresholds import Thresholds
from axvlm_ros.engine import Answer, Sighting
from axvlm_ros.engine.things import bare_name
from axvlm_ros.geometry.poses import Point
from axvlm_ros.replay.search.wording import point_words, sighting_words

STATES = ('yes', 'no', 'unknown')


def state_name(state: bool | None) -> str:
    return 'unknown' if state is None else 'yes' if state else 'no'


def probability_of(choice: str, answer: Answer) -> float | None:
    """None for free text, and from a server that gives no probabilities."""
    return dict(zip(answer.choices, answer.probabilities, strict=False)).get(choice)


@dataclass(frozen=True)
class ExpectedChoice:
    """`choice` is the likeliest, and at least as likely as `min_confidence`."""

    choice: str
    min_confidence: float

    def __str__(self) -> str:
        return f'{self.choice} (probability {self.min_confidence:g} or more)'

    def mismatch(self, answer: Answer) -> str:
        """What is wrong with the answer; '' if nothing is."""
        probability = probability_of(self.choice, answer)
        if answer.text != self.choice:
            detail = '' if probability is None else f', P({self.choice}) = {probability:.3f}'
            return f'got {answer.text}{detail}'
        if probability is not None and probability < self.min_confidence:
            return f'got {answer.text}, but only P({self.choice}) = {probability:.3f}'
        if probability is None and not answer.choice:
            return f"got {answer.text}, but below the node's min_confidence"
        return ''


@dataclass(frozen=True)
class ExpectedPastThreshold(ExpectedChoice):
    """Yes or no as a watch decides it from either state, which need not be the likeliest."""

    thresholds: Thresholds

    def __str__(self) -> str:
        if self.choice == 'yes':
            return f'yes (P(yes) above {self.thresholds.on_above:g})'
        return f'no (P(yes) at most {self.thresholds.off_below:g})'

    def mismatch(self, answer: Answer) -> str:
        if (probability := probability_of('yes', answer)) is None:
            return super().mismatch(answer)
        got = {True: 'yes', False: 'no', None: 'unsure'}[self.thresholds.verdict(probability)]
        return '' if got == self.choice else f'got {got}, P(yes) = {probability:.3f}'


@dataclass(frozen=True)
class ExpectedText:
    """Text that holds all of `contains`, none of `not_contains`, and every pattern."""

    contains: tuple[str, ...] = ()
    not_contains: tuple[str, ...] = ()
    matches: tuple[str, ...] = ()
    equals: str = ''
    """JSON for the value that the text must be, if any."""

    def __str__(self) -> str:
        parts = {'with': self.contains, 'without': self.not_contains, 'matching': self.matches}
        wanted = [f'{how} {_quoted(what)}' for how, what in parts.items() if what]
        return '; '.join([self.equals, *wanted]) if self.equals else 'text ' + '; '.join(wanted)

    def mismatch(self, answer: Answer) -> str:
        """What is wrong with the answer; '' if nothing is."""
        text = _folded(f' {answer.text} ')
        problems = {
            'lacks': tuple(words for words in self.contains if _folded(words) not in text),
            'has': tuple(words for words in self.not_contains if _folded(words) in text),
            'does not match': tuple(p for p in self.matches if not re.search(p, answer.text)),
        }
        found = ' and '.join(f'{how} {_quoted(what)}' for how, what in problems.items() if what)
        if self.equals and (difference := _json_mismatch(answer.text, self.equals)):
            return f'got {answer.text}{difference}' + f', and which {found}' * bool(found)
        return found and f'got "{answer.text}", which {found}'


@dataclass(frozen=True)
class ExpectedState:
    """The watch of that name is in `state`, which is one of `STATES`."""

    watch: str
    state: str
    settings: WatchSettings

    def __str__(self) -> str:
        return f"{self.state} from the watch '{self.watch}'"

    def mismatch(self, answer: Answer) -> str:
        """What is wrong with a reading, whose state is the `choice`; '' if nothing is."""
        return '' if answer.choice == self.state else f'got {answer.text}'


@dataclass(frozen=True)
class ExpectedThings:
    """Each of `things` is found, or none is. With `near`, only a sighting at that place counts."""

    things: tuple[str, ...]
    is_there: bool
    min_score: float
    near: Point | None = None
    tolerance: float = 0.5
    """Metres."""

    def __str__(self) -> str:
        subject = _quoted(self.things) if self.is_there else f'no {_quoted(self.things)}'
        place = f' within {self.tolerance:g} m of {point_words(self.near)}' if self.near else ''
        return f'{subject}{place} (score {self.min_score:g} or more)'

    def mismatch(self, findings: Findings) -> str:
        """What is wrong with the findings; '' if nothing is."""
        problems = (
            self._mismatch(thing, [s for s in findings.sightings if s.label == thing], findings)
            for thing in self.things
        )
        return '; '.join(filter(None, problems))

    def _mismatch(self, thing: str, sightings: Sequence[Sighting], findings: Findings) -> str:
        offsets = [self._offset(sighting) for sighting in sightings]
        pairs = list(zip(offsets, sightings, strict=True))
        if there := [sighting for offset, sighting in pairs if offset <= self.tolerance]:
            return '' if self.is_there else f'found {sighting_words(there[0])}'
        if unplaced := [sighting for offset, sighting in pairs if math.isnan(offset)]:
            why = ' '.join(findings.problems)
            return f'found {sighting_words(unplaced[0])}, but cannot tell how near it is. {why}'
        if not self.is_there:
            return ''
        if not sightings:
            return f'found no {bare_name(thing)}'
        offset, nearest = min(pairs, key=lambda pair: pair[0])
        return f'found {sighting_words(nearest)}, which is {offset:.2f} m from there'

    def _offset(self, sighting: Sighting) -> float:
        """Metres from `near`; NaN where its position in that frame is unknown."""
        near, at = self.near, sighting.position
        if not near:
            return 0.0
        if not at or at.frame_id != near.frame_id:
            return math.nan
        return math.dist((at.x, at.y, at.z), (near.x, near.y, near.z))


Expectation = ExpectedChoice | ExpectedText | ExpectedState | ExpectedThings


def _json_mismatch(text: str, expected: str) -> str:
    """The end of a sentence; '' if they are the same value."""
    try:
        got, wanted = _typed(json.loads(text)), _typed(json.loads(expected))
    except ValueError:
        return ', which is no JSON'
    if got == wanted:
        return ''
    if not (isinstance(got, dict) and isinstance(wanted, dict)):
        return ', which is another value'
    keys = tuple(key for key in wanted | got if got.get(key, ...) != wanted.get(key, ...))
    return f', which differs in {_quoted(keys)}'


def _typed(value: Any) -> Any:
    """To Python, True is 1; to JSON it is not."""
    if isinstance(value, dict):
        return {key: _typed(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    return (value,) if isinstance(value, bool) else value


def _folded(text: str) -> str:
    return re.sub(r'\s+', ' ', text.casefold())


def _quoted(texts: tuple[str, ...]) -> str:
    return ', '.join(f"'{text}'" for text in texts)
