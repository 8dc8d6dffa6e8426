"""What a check wants of an answer."""

import re
from dataclasses import dataclass

from axvlm_ros.dispatch.settings import WatchSettings
from axvlm_ros.engine import Answer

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
class ExpectedText:
    """Free text that holds all of `contains`, none of `not_contains`, and every pattern."""

    contains: tuple[str, ...] = ()
    not_contains: tuple[str, ...] = ()
    matches: tuple[str, ...] = ()

    def __str__(self) -> str:
        parts = {'with': self.contains, 'without': self.not_contains, 'matching': self.matches}
        return 'text ' + '; '.join(f'{how} {_quoted(what)}' for how, what in parts.items() if what)

    def mismatch(self, answer: Answer) -> str:
        """What is wrong with the answer; '' if nothing is."""
        text = _folded(f' {answer.text} ')
        problems = {
            'lacks': tuple(words for words in self.contains if _folded(words) not in text),
            'has': tuple(words for words in self.not_contains if _folded(words) in text),
            'does not match': tuple(p for p in self.matches if not re.search(p, answer.text)),
        }
        found = ' and '.join(f'{how} {_quoted(what)}' for how, what in problems.items() if what)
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


Expectation = ExpectedChoice | ExpectedText | ExpectedState


def _folded(text: str) -> str:
    return re.sub(r'\s+', ' ', text.casefold())


def _quoted(texts: tuple[str, ...]) -> str:
    return ', '.join(f"'{text}'" for text in texts)
