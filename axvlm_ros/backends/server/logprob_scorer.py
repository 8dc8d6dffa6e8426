"""Scoring choices from a server's top logprobs.

A server shows only the top tokens at each step of the one answer that it generates. A token's
probability counts for the choice that it completes, or for the only choice that it can begin.
Ambiguous probability is unassigned; if too much is, the answer has no probabilities.
"""

import re
from collections.abc import Sequence

from axvlm_ros.backends.server.chat_completion import ChatCompletion, GeneratedToken
from axvlm_ros.backends.server.markers import BOX_TOKENS
from axvlm_ros.engine import Answer, Request
from axvlm_ros.engine.choice_scorer import spellings

MAX_UNASSIGNED = 0.05
"""The largest unassigned share of the weight at which probabilities are still given."""

_MARKUP = b'*_`"\''
_AMBIGUOUS_START = re.compile(rb'.?.?|the', re.DOTALL)  # Too common to identify one choice.
_PREAMBLES = (b'<answer>', b'answer:', b'the answer is:', b'the answer is')


def decision_answer(request: Request, completion: ChatCompletion) -> Answer:
    scorer = LogprobScorer(request.options, completion.answer_tokens())
    assigned = sum(scorer.weights)
    if assigned and scorer.unassigned <= MAX_UNASSIGNED * (assigned + scorer.unassigned):
        probabilities = [weight / assigned for weight in scorer.weights]
        return Answer.decided(request, probabilities, completion.usage)
    matched = scorer.match(completion.text.encode())
    confident = matched is not None and (
        not scorer.weights[matched]
        or scorer.weights[matched] >= request.min_confidence * (assigned + scorer.unassigned)
    )
    text = completion.text if matched is None else request.options[matched]
    return Answer(
        question=request.question,
        text=text,
        finish_reason=completion.finish_reason if matched is None else 'stop',
        choice=text if confident else '',
        choices=request.options,
        usage=completion.usage,
    )


class LogprobScorer:
    """Each choice's unnormalised probability (`weights`), and what is left `unassigned`."""

    def __init__(self, choices: Sequence[str], tokens: Sequence[GeneratedToken]) -> None:
        self._choice_of = {
            text.strip().encode().lower(): number
            for number, choice in enumerate(choices)
            for text in spellings(choice)
        }
        self._skipped = b' \t\r\n' + bytes(set(_MARKUP) - {text[0] for text in self._choice_of})
        self._preambles = [
            p for p in _PREAMBLES if not any(s.startswith(p) for s in self._choice_of)
        ]
        self.weights = [0.0] * len(choices)
        self.unassigned = 0.0
        self._score(tokens)

    def match(self, answer: bytes) -> int | None:
        """The longest choice that `answer` starts with: "not" does not start with "no"."""
        text = self._normalise(answer)
        found = [
            spelling
            for spelling in self._choice_of
            if text.startswith(spelling)
            and not (spelling[-1:].isalnum() and text[len(spelling) :][:1].isalnum())
        ]
        return self._choice_of[max(found, key=len)] if found else None

    def _normalise(self, answer: bytes) -> bytes:
        """In lower case, without leading white space, Markdown, quotes, boxes or "Answer:"."""
        for token in BOX_TOKENS:
            answer = answer.replace(token.encode(), b'')
        text = answer.lstrip(self._skipped).lower()
        for preamble in self._preambles:
            text = text.removeprefix(preamble)
        return text.lstrip(self._skipped)

    def _extensions(self, answer: bytes) -> set[int]:
        """The choices that `answer` is a proper prefix of."""
        text = self._normalise(answer)
        return {n for s, n in self._choice_of.items() if s != text and s.startswith(text)}

    def _score(self, tokens: Sequence[GeneratedToken]) -> None:
        """Walk the generated tokens for as long as they could still become a choice."""
        prefix, prefix_prob, unlisted = b'', 1.0, 0.0
        for generated in tokens:
            if not generated.top_probs:
                break
            continuing = self._score_step(prefix, prefix_prob, generated)
            probs = [prob for _, prob in generated.top_probs]
            unlisted = max(unlisted, prefix_prob * min(*probs, max(1 - sum(probs), 0)))
            prefix, prefix_prob = prefix + generated.token, continuing
            if not prefix_prob:
                break
        if (matched := self.match(prefix)) is None:
            self.unassigned += prefix_prob
        else:
            self.weights[matched] += prefix_prob
        if not all(self.weights):  # A missing choice may rank just below the top tokens.
            self.unassigned += unlisted

    def _score_step(self, prefix: bytes, prefix_prob: float, generated: GeneratedToken) -> float:
        """Assign the top tokens after `prefix`; return the weight that the generated one keeps."""
        continuing = 0.0
        for token, prob in generated.top_probs:
            weight, text = prefix_prob * prob, self._normalise(prefix + token)
            matched, extensions = self.match(text), self._extensions(text)
            in_preamble = matched is None and any(p.startswith(text) for p in self._preambles)
            candidates = extensions | ({matched} if matched is not None else set())
            if token == generated.token and (extensions or in_preamble):
                continuing += weight
            elif not text or not candidates:
                continue
            elif len(candidates) > 1 or (matched is None and _AMBIGUOUS_START.fullmatch(text)):
                self.unassigned += weight
            else:
                self.weights[candidates.pop()] += weight
        return continuing
