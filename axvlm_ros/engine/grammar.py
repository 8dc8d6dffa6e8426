"""Constrained decoding: only tokens that keep the answer within a JSON schema."""

import json
from collections.abc import Sequence

import numpy as np
from llguidance import LLMatcher, LLTokenizer

from axvlm_ros.engine.arrays import Floats
from axvlm_ros.engine.cancel import Cancel
from axvlm_ros.engine.sandbox import run_sandboxed
from axvlm_ros.engine.schema import parse_schema
from axvlm_ros.errors import BadRequestError

MAX_COMPILE_SECONDS = 0.5

# Free white space lets a small model fill its answer with newlines.
_LAYOUT = {'whitespace_flexible': False, 'item_separator': ', ', 'key_separator': ': '}
# no_forcing: llguidance tokenises forced text, which would turn a schema's "<image>" into the
# special token. The optional space is there because many models begin every answer with one.
_GRAMMAR = '%llguidance {"no_forcing": true}\nstart: " "? value\nvalue: %json '


def compile_schema(json_schema: str, cancel: Cancel | None = None) -> str:
    """A grammar that has compiled within the sandbox's limits, so `Grammar` can do so again."""
    schema = parse_schema(json_schema) | {'x-guidance': _LAYOUT}
    grammar = LLMatcher.grammar_from_lark(_GRAMMAR + json.dumps(schema))
    cancel = cancel or Cancel()
    if problem := run_sandboxed('compile', grammar, cpu_seconds=MAX_COMPILE_SECONDS, cancel=cancel):
        raise _unenforceable(problem)
    return grammar


class Grammar:
    """The state of constrained decoding for one answer."""

    def __init__(self, tokenizer: LLTokenizer, compiled: str) -> None:
        self._matcher = LLMatcher(tokenizer, compiled, log_level=0)

    @property
    def complete(self) -> bool:
        """Whether nothing more may follow."""
        return self._matcher.is_stopped() and self._matcher.is_accepting()

    def constrain(self, logits: Floats, stop_id: int) -> None:
        """Set the logits of the tokens that may not come next to minus infinity.

        A whole value ends where the model wants to leave it. Denied the full stop after "1", a
        model would go on with "0000...".
        """
        wanted = logits.argmax()
        allowed = np.frombuffer(self._matcher.compute_logit_bias(), dtype=np.uint8)
        if self._matcher.is_error():
            raise _unenforceable(self._matcher.get_error())
        logits[allowed[: len(logits)] == 0] = -np.inf
        if np.isinf(logits[wanted]) and np.isfinite(logits[stop_id]):
            logits.fill(-np.inf)
            logits[stop_id] = 0

    def forced_text(self) -> str:
        """What must come next, such as the rest of a key."""
        # On a copy, as the matcher commits to these bytes, and would then mask differently.
        return self._matcher.deep_copy().compute_ff_bytes().decode(errors='ignore')

    def count_valid(self, tokens: Sequence[int]) -> int:
        """How many of these tokens may come next, in their order."""
        return self._matcher.validate_tokens(list(tokens))

    def advance(self, token: int) -> None:
        self._matcher.consume_token(token)


def _unenforceable(problem: str) -> BadRequestError:
    cause = problem.strip().splitlines()[0].rpartition('JSON schema: ')[2]
    return BadRequestError(f'json_schema cannot be enforced ({cause}). Simplify the schema.')
