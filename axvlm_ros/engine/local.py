"""The generation loop and decisions, written once for every family and backend."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from axvlm_ros.engine.answer import Answer, Usage
from axvlm_ros.engine.cancel import Cancel
from axvlm_ros.engine.choices import Ballot
from axvlm_ros.engine.context import Context
from axvlm_ros.engine.decoder import Decoder
from axvlm_ros.engine.family import Family
from axvlm_ros.engine.grammar import Grammar, compile_schema
from axvlm_ros.engine.prompt import Prompt
from axvlm_ros.engine.request import Request
from axvlm_ros.engine.rows import continued, next_row, prompt_rows
from axvlm_ros.engine.sampler import Sampler
from axvlm_ros.engine.tokenizer import TextStream
from axvlm_ros.engine.vlm import Vlm
from axvlm_ros.errors import BadRequestError, NotReadyError

if TYPE_CHECKING:
    from llguidance import LLTokenizer


class LocalVlm(Vlm):
    """A family and a decoder in this process. Closing it closes `resources`."""

    def __init__(
        self, family: Family, decoder: Decoder, resources: ExitStack, facts: Mapping[str, str]
    ) -> None:
        self.family = family
        self.decoder = decoder
        self.facts = {'family': family.name, 'context': f'{decoder.capacity} tokens', **facts}
        self._resources = resources
        self._context = Context(decoder)
        self._grammar_tokenizer: LLTokenizer | None = None
        self._closed = False

    def generate(self, request: Request, cancel: Cancel) -> Generator[str, None, Answer]:
        prompt = self._prompt(request)
        schema = compile_schema(request.json_schema) if request.json_schema else None
        usage = Usage(prompt_tokens=len(prompt.ids))
        rows = prompt_rows(prompt)
        logits = next(self._context.read([rows], usage, cancel))
        grammar = self._grammar(schema, len(logits)) if schema else None
        sampler, stream = Sampler(request.sampling), TextStream(self.family.tokenizer)
        banned = np.array(prompt.banned, dtype=np.intp)
        ids: list[int] = []
        began = perf_counter()
        while True:
            logits[banned] = -np.inf
            if grammar:
                grammar.restrict(logits)
            token = sampler.pick(logits)
            if token in self.family.stop_ids:
                finish_reason = 'stop'
                break
            ids.append(token)
            if grammar:
                grammar.advance(token)
            if piece := stream.push(token):
                usage.decode_time += perf_counter() - began
                yield piece
                self._check_open()
                began = perf_counter()
            if finish_reason := self._finish_reason(request, len(ids), len(rows), grammar):
                break
            rows.append(next_row(prompt, rows, token))
            logits = self._context.step(rows, usage, cancel)
        usage.decode_time += perf_counter() - began
        usage.generated_tokens = len(ids)
        return Answer(
            question=request.question,
            text=stream.text,
            finish_reason=finish_reason,
            regions=self.family.regions(request, ids) if request.locate else (),
            usage=usage,
        )

    def decide(self, requests: Sequence[Request], cancel: Cancel) -> list[Answer]:
        prompts = [self._prompt(request) for request in requests]
        ballots = [Ballot(self.family.tokenizer, request.options) for request in requests]
        for prompt, ballot in zip(prompts, ballots, strict=True):
            self._check_fit(len(prompt.ids) + max(map(len, ballot.stems)))
        stems = [(ballot, stem) for ballot in ballots for stem in ballot.stems]
        sequences = (
            rows
            for prompt, ballot in zip(prompts, ballots, strict=True)
            for rows in continued(prompt, ballot.stems)
        )
        usage = Usage()
        all_logits = self._context.read(sequences, usage, cancel)
        for (ballot, stem), logits in zip(stems, all_logits, strict=True):
            ballot.record(stem, logits)
        return [
            Answer.decided(
                request, ballot.probabilities(), replace(usage, prompt_tokens=len(p.ids))
            )
            for request, ballot, p in zip(requests, ballots, prompts, strict=True)
        ]

    def forget(self) -> None:
        self._context.forget()

    def close(self) -> None:
        self._closed = True
        self.forget()
        self._resources.close()

    def _prompt(self, request: Request) -> Prompt:
        self._check_open()
        if request.locate and not self.family.locates:
            raise BadRequestError(
                f'{self.family.name} cannot locate things. Ask without locate, '
                'or use a model that can: see docs/models.md.'
            )
        if len(request.audio) and not self.family.hears:
            raise BadRequestError(f'This {self.family.name} model takes no audio. Ask without it.')
        prompt = self.family.prompt(request)
        self._check_fit(len(prompt.ids))
        return prompt

    def _check_open(self) -> None:
        if self._closed:
            raise NotReadyError('The model is closed. Load it again.')

    def _check_fit(self, tokens: int) -> None:
        if tokens > self.decoder.capacity:
            raise BadRequestError(
                f'The prompt has {tokens} tokens, but the model holds {self.decoder.capacity}. '
                'Shorten the question, or send fewer pictures.'
            )

    def _grammar(self, schema: str, vocabulary: int) -> Grammar:
        if self._grammar_tokenizer is None:
            stop_id = self.family.stop_ids[0]
            self._grammar_tokenizer = self.family.tokenizer.for_grammars(vocabulary, stop_id)
        return Grammar(self._grammar_tokenizer, schema)

    def _finish_reason(
        self, request: Request, generated: int, cached: int, grammar: Grammar | None
    ) -> str:
        if grammar and grammar.complete:
            return 'stop'
        if generated >= request.max_tokens:
            return 'length'
        return 'context' if cached >= self.decoder.capacity else ''
