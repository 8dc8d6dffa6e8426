"""The key `model_said`, which marks a check that nobody has reviewed yet."""

from dataclasses import dataclass, replace

from axvlm_ros.dispatch import Query
from axvlm_ros.engine import Answer
from axvlm_ros.replay.expectations import (
    Expectation,
    ExpectedChoice,
    ExpectedPastThreshold,
    ExpectedState,
    ExpectedText,
    probability_of,
    state_name,
)
from axvlm_ros.replay.question_spec import TRUTH, choice_named
from axvlm_ros.replay.yaml_fields import Field

NO_TEXT = r'^\s*$'
"""What an empty answer `matches`; every answer contains it."""

_NEAR_TIE = 0.8  # Of the likeliest. A node that reuses its KV cache rounds differently.


@dataclass(frozen=True)
class ExpectedAgain(ExpectedChoice):
    """The model's own decision. It may have been unsure, and rounding can turn a near tie."""

    min_confidence: float = 0.0
    tie: float | None = None
    """For a watch's answer: the probability of yes halfway between its thresholds."""

    @classmethod
    def of(cls, expected: ExpectedChoice) -> 'ExpectedAgain':
        if isinstance(expected, ExpectedPastThreshold):
            return cls(expected.choice, tie=expected.thresholds.middle)
        return cls(expected.choice)

    def __str__(self) -> str:
        return f'{self.choice}, as the model said before'

    def mismatch(self, answer: Answer) -> str:
        probability = probability_of(self.choice, answer)
        if probability is None:
            return super().mismatch(answer)
        if self.tie is None:
            is_tied = probability >= _NEAR_TIE * max(answer.probabilities)
            return '' if is_tied else super().mismatch(answer)
        tie = self.tie if self.choice == 'yes' else 1 - self.tie
        has_the_odds = probability * (1 - tie) >= _NEAR_TIE * tie * (1 - probability)
        return '' if has_the_odds else f'got only P({self.choice}) = {probability:.3f}'


def found_words(things: tuple[str, ...], is_there: bool) -> str:
    """What a find said. It names the things, so that moving one to another check is a review."""
    return f'found {"no " * (not is_there)}{", ".join(things)}'


def expects_only(model_said: Field, query: Query, expectation: Expectation) -> bool:
    """Whether the check expects what the model said, and nothing else."""
    node = model_said.node
    said = '' if isinstance(node.value, str) and not node.value.strip() else model_said.text()
    word = TRUTH.get(said.casefold(), said.casefold())
    if isinstance(expectation, ExpectedChoice):
        return choice_named(said, query.choices) == expectation.choice
    if isinstance(expectation, ExpectedState):
        return word == expectation.state
    if not isinstance(expectation, ExpectedText):
        things, is_there = expectation.things, expectation.is_there
        return word == state_name(is_there) or said == found_words(things, is_there)
    if expectation.equals:
        has_no_more = replace(expectation, equals='') == ExpectedText()
        return has_no_more and not expectation.mismatch(Answer(text=said))
    return expectation == (ExpectedText((said,)) if said else ExpectedText(matches=(NO_TEXT,)))
