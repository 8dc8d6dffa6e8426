"""What a server refuses in a request, as learnt from its errors."""

import re
from dataclasses import dataclass, replace
from typing import Any

from axvlm_ros.backends.server.api_error import ApiError

TOP_LOGPROBS = 20
"""The most that the API allows."""

_USUAL_CAP = 5
_REASONING_OFF = {'reasoning_effort': 'none', 'chat_template_kwargs': {'enable_thinking': False}}
# The client's own fields, and the words by which an error may name each.
_OPTIONAL = {
    'chat_template_kwargs': 'chat_template|enable_thinking',
    'reasoning_effort': 'reasoning|think',
    'stream_options': 'stream_options|include_usage',
}
_SAMPLING = ('temperature', 'top_p', 'top_k', 'seed', 'repetition_penalty')
_UNSUPPORTED = re.compile(
    r"unsupported|(not|n't) (be )?(support|permit|allow|accept)|unknown|unrecogni|unexpected"
    r'|deprecated|extra_forbidden|only .{1,20} (allowed|supported)'
)
# A number that an error gives as an upper bound; others count faults or name versions.
_CAP = re.compile(
    r'(?:equal to|than|most|up to|exceeds?|<=?|\b(?:max|limit)\w*(?: [a-z_]+){0,3}'
    r'|\b[01] ?(?:and|to|,|-|\.\.))[\s:=]*(\d{1,9})\b(?!\.\d)'
)


@dataclass(frozen=True)
class Dialect:
    max_tokens_name: str = 'max_tokens'
    top_logprobs: int = TOP_LOGPROBS
    refused: frozenset[tuple[str, bool]] = frozenset()
    """Fields, each with whether it was nonzero: some servers refuse only a temperature of 0."""
    turns_reasoning_off: bool = False

    def apply(self, body: dict[str, Any]) -> dict[str, Any]:
        """A standard body as this server takes it."""
        body = body | _REASONING_OFF if self.turns_reasoning_off else dict(body)
        body[self.max_tokens_name] = body.pop('max_tokens')
        if body.pop('logprobs', False) and self.top_logprobs:
            body |= {'logprobs': True, 'top_logprobs': self.top_logprobs}
        return {name: v for name, v in body.items() if (name, bool(v)) not in self.refused}

    def after(self, error: ApiError, sent: dict[str, Any]) -> tuple['Dialect', str] | None:
        """The dialect to try next and what differs in it, if the error names one of `sent`."""
        message = error.message.lower()
        if 'top_logprobs' in sent and 'logprob' in message:
            count = self._fewer_logprobs(message)
            change = f'asking for {count} top_logprobs' if count else 'no probabilities'
            return replace(self, top_logprobs=count), change
        if error.code not in (400, 422):
            return None
        is_unsupported = bool(_UNSUPPORTED.search(message))
        names_successor = 'max_completion_tokens' in message
        if 'max_tokens' in sent and (
            names_successor or (is_unsupported and 'max_tokens' in message)
        ):
            name = 'max_completion_tokens'
            return replace(self, max_tokens_name=name), f'sending {name}'
        # A user's value that is merely out of range stays an error.
        sampling = {name: name for name in _SAMPLING if is_unsupported or not sent.get(name)}
        for name, words in (sampling | _OPTIONAL).items():
            if name in sent and re.search(words, message):
                refused = self.refused | {(name, bool(sent[name]))}
                return replace(self, refused=refused), f'leaving out {name}'
        return None

    def _fewer_logprobs(self, message: str) -> int:
        numbers = map(int, _CAP.findall(message))
        can_guess = 'top_logprobs' in message and self.top_logprobs > _USUAL_CAP
        cap = max((n for n in numbers if n < self.top_logprobs), default=_USUAL_CAP * can_guess)
        return cap if cap > 1 else 0  # One token cannot weigh a choice against another.
