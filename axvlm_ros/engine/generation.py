"""The tokens of one answer, with speculative decoding.

A pass takes a draft after the last token, and gives logits for each position. Tokens are sampled
from those as ever, for as long as they equal the draft's. So the model chooses every token.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from time import perf_counter

import numpy as np

from axvlm_ros.engine.answer import Usage
from axvlm_ros.engine.arrays import Floats
from axvlm_ros.engine.cache_entry import continued, next_entry, prompt_entries
from axvlm_ros.engine.cancel import Cancel
from axvlm_ros.engine.drafter import Draft, Drafter
from axvlm_ros.engine.family import Family
from axvlm_ros.engine.grammar import Grammar
from axvlm_ros.engine.prefix_cache import PrefixCache
from axvlm_ros.engine.prompt import Prompt
from axvlm_ros.engine.request import Request
from axvlm_ros.engine.sampler import Sampler


class Generation:
    """`make_grammar` takes the size of the logits. With no `drafter`, a pass gives one token."""

    def __init__(
        self,
        request: Request,
        prompt: Prompt,
        family: Family,
        cache: PrefixCache,
        drafter: Drafter | None,
        make_grammar: Callable[[int], Grammar] | None,
    ) -> None:
        self.usage = Usage(prompt_tokens=len(prompt.ids))
        """Its `generated_tokens` are those that `tokens` has yielded."""
        self.finish_reason = ''
        self._max_tokens = request.max_tokens
        self._prompt = prompt
        self._family = family
        self._cache = cache
        self._make_grammar = make_grammar
        self._grammar: Grammar | None = None
        self._sampler = Sampler(request.sampling)
        self._banned = np.array(prompt.banned, dtype=np.intp)
        self._entries = prompt_entries(prompt)
        self._lookup = drafter.start(self._entries) if drafter else None

    def tokens(self, cancel: Cancel) -> Iterator[int]:
        """The answer without its stop token. Other requests may run between any two tokens."""
        while not self.finish_reason:
            for token in self._run_pass(cancel):
                cancel.check()
                self.usage.generated_tokens += 1
                yield token

    @property
    def _generated(self) -> int:
        return len(self._entries) - len(self._prompt.ids)

    def _run_pass(self, cancel: Cancel) -> list[int]:
        """The drafted tokens that the model agrees with, and its own next one."""
        usage, started = self.usage, perf_counter()
        draft, accepted = self._draft(), []
        start = self._kept_len(len(draft))
        entries = continued(self._prompt, self._entries, draft)
        rows = self._cache.verify(entries, start, len(draft), usage, cancel)
        with closing(rows):
            for logits, drafted in zip(rows, [*draft, None], strict=True):
                if not self._generated:  # The first logits end the prefill.
                    usage.reused_tokens = start
                    usage.prefill_time = perf_counter() - started - usage.encode_time
                    started = perf_counter()
                token = self._sample(logits)
                if token in self._family.stop_ids:
                    self.finish_reason = 'stop'
                    break
                accepted.append(token)
                self._advance(token)
                if self.finish_reason or token != drafted:
                    break
        usage.decode_time += perf_counter() - started
        return accepted

    def _draft(self) -> Sequence[int]:
        # Without prefix reuse, a decoder is not trusted with several tokens after cached ones.
        if not self._lookup or (self._generated and not self._cache.reuses):
            return ()
        draft = self._lookup.draft()
        if self._grammar:
            draft = draft.first(self._grammar.count_valid(draft.tokens))
            forced = self._family.tokenizer.continuation(self._grammar.forced_text())
            draft = max(draft, Draft.forced(forced), key=lambda each: sum(each.probabilities))
        room = self._cache.decoder.capacity - len(self._entries)
        draft = draft.first(min(room, self._max_tokens - self._generated - 1))
        return draft.worth_checking(self._cost) if draft.tokens else ()

    def _cost(self, drafted: int) -> float:
        return self._cache.decoder.cost(self._kept_len(drafted), len(self._entries) + drafted)

    def _kept_len(self, drafted: int) -> int:
        return self._cache.kept_len(self._entries, drafted, is_decoding=self._generated > 0)

    def _sample(self, logits: Floats) -> int:
        logits[self._banned] = -np.inf
        if self._make_grammar:
            self._grammar = self._grammar or self._make_grammar(len(logits))
            self._grammar.constrain(logits, self._family.stop_ids[0])
        return self._sampler.sample(logits)

    def _advance(self, token: int) -> None:
        self._entries.append(next_entry(self._prompt, self._entries, token))
        if self._lookup:
            self._lookup.advance(token)
        if self._grammar:
            self._grammar.advance(token)
        if self._grammar and self._grammar.complete:
            self.finish_reason = 'stop'
        elif self._generated >= self._max_tokens:
            self.finish_reason = 'length'
        elif len(self._entries) > self._cache.decoder.capacity:
            self.finish_reason = 'context'
