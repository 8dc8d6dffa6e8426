"""Weighing choices by a server's logprobs.

A server shows only the likeliest tokens at each step of the one answer that it gives. A token
counts for the choice that it completes, or that it alone can begin. What cannot be told apart is
doubt, and with much of it there are no probabilities.
"""

import re
from collections.abc import Sequence

from axvlm_ros.backends.server.reply import Reply, Step
from axvlm_ros.engine import Answer, Request
from axvlm_ros.engine.choices import spellings

MAX_DOUBT = 0.05
"""The share of the weight that may be in doubt when probabilities are given."""

_DECORATION = b'*_`"\''
_VAGUE = re.compile(rb'.?.?|the', re.DOTALL)  # These begin too many answers to stand for one.
_PREAMBLES = (b'answer:', b'the answer is:', b'the answer is')


def decision(request: Request, reply: Reply) -> Answer:
    tally = Tally(request.options, reply.steps)
    counted = sum(tally.weights)
    if counted and tally.doubt <= MAX_DOUBT * (counted + tally.doubt):
        return Answer.decided(request, [weight / counted for weight in tally.weights], reply.usage)
    named = tally.named(reply.text.encode())
    sure = named is not None and (
        not tally.weights[named]
        or tally.weights[named] >= request.min_confidence * (counted + tally.doubt)
    )
    text = reply.text if named is None else request.options[named]
    return Answer(
        question=request.question,
        text=text,
        finish_reason=reply.finish_reason if named is None else 'stop',
        choice=text if sure else '',
        choices=request.options,
        usage=reply.usage,
    )


class Tally:
    """The `weights` of the choices, and the `doubt` that could belong to any of them."""

    def __init__(self, choices: Sequence[str], steps: Sequence[Step]) -> None:
        self._owners = {
            text.strip().encode().lower(): number
            for number, choice in enumerate(choices)
            for text in spellings(choice)
        }
        self._skipped = b' \t\r\n' + bytes(set(_DECORATION) - {text[0] for text in self._owners})
        self._preambles = [p for p in _PREAMBLES if not any(s.startswith(p) for s in self._owners)]
        self.weights = [0.0] * len(choices)
        self.doubt = 0.0
        self._follow(steps)

    def named(self, answer: bytes) -> int | None:
        """The longest choice that `answer` starts with: "not" does not start with "no"."""
        text = self._plain(answer)
        found = [
            spelling
            for spelling in self._owners
            if text.startswith(spelling)
            and not (spelling[-1:].isalnum() and text[len(spelling) :][:1].isalnum())
        ]
        return self._owners[max(found, key=len)] if found else None

    def _plain(self, answer: bytes) -> bytes:
        """In lower case, and without what may stand before a choice."""
        text = answer.lstrip(self._skipped).lower()
        for preamble in self._preambles:
            text = text.removeprefix(preamble)
        return text.lstrip(self._skipped)

    def _open_to(self, answer: bytes) -> set[int]:
        """The choices that `answer` could yet grow into."""
        text = self._plain(answer)
        return {n for whole, n in self._owners.items() if whole != text and whole.startswith(text)}

    def _follow(self, steps: Sequence[Step]) -> None:
        """Walk the answer for as long as it could still become a choice."""
        stem, reach, unlisted = b'', 1.0, 0.0
        for step in steps:
            if not step.likeliest:
                break
            onward = self._weigh(stem, reach, step)
            shares = [share for _, share in step.likeliest]
            unlisted = max(unlisted, reach * min(*shares, max(1 - sum(shares), 0)))
            stem, reach = stem + step.token, onward
            if not reach:
                break
        if (named := self.named(stem)) is None:
            self.doubt += reach
        else:
            self.weights[named] += reach
        if not all(self.weights):  # One that is not listed may lie just below those that are.
            self.doubt += unlisted

    def _weigh(self, stem: bytes, reach: float, step: Step) -> float:
        """Count the tokens after `stem`; return the weight that goes on with the one taken."""
        onward = 0.0
        for token, share in step.likeliest:
            weight, text = reach * share, self._plain(stem + token)
            named, open_to = self.named(text), self._open_to(text)
            in_preamble = named is None and any(p.startswith(text) for p in self._preambles)
            candidates = open_to | ({named} if named is not None else set())
            if token == step.token and (open_to or in_preamble):
                onward += weight
            elif not text or not candidates:
                continue
            elif len(candidates) > 1 or (named is None and _VAGUE.fullmatch(text)):
                self.doubt += weight
            else:
                self.weights[candidates.pop()] += weight
        return onward
