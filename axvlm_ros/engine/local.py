"""Answers and decisions, shared by every family and local backend."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from axvlm_ros.engine.answer import Answer, Usage
from axvlm_ros.engine.cache_entry import with_continuations
from axvlm_ros.engine.cancel import Cancel
from axvlm_ros.engine.choice_scorer import ChoiceScorer
from axvlm_ros.engine.decoder import Decoder
from axvlm_ros.engine.description import Finisher, finished_description
from axvlm_ros.engine.drafter import Drafter
from axvlm_ros.engine.family import Family
from axvlm_ros.engine.field_questions import FieldQuestion
from axvlm_ros.engine.field_writer import FieldWriter, field_requests, is_fillable
from axvlm_ros.engine.fields import MAX_GLOSSARY_LENGTH, separable_root
from axvlm_ros.engine.generation import Generation
from axvlm_ros.engine.grammar import Grammar, compile_schema
from axvlm_ros.engine.options import Options
from axvlm_ros.engine.prefix_cache import PrefixCache
from axvlm_ros.engine.prompt import Prompt
from axvlm_ros.engine.reasoning import ReasoningFilter
from axvlm_ros.engine.request import Request
from axvlm_ros.engine.tokenizer import Detokenizer
from axvlm_ros.engine.vlm import Vlm
from axvlm_ros.errors import BadRequestError, NotReadyError

if TYPE_CHECKING:
    from llguidance import LLTokenizer


class LocalVlm(Vlm):
    """An in-process model: a family and its decoder. Closing it closes `resources`."""

    def __init__(
        self, family: Family, decoder: Decoder, resources: ExitStack, facts: Mapping[str, str]
    ) -> None:
        self.family = family
        self.decoder = decoder
        self.locates, self.finds = family.locates, family.finds
        self.facts = {'family': family.name, 'context': f'{decoder.capacity} tokens', **facts}
        self._resources = resources
        self.cache = PrefixCache(decoder)
        self.drafter: Drafter | None = Drafter()
        self._grammar_tokenizer: LLTokenizer | None = None
        self._closed = False

    def generate(self, request: Request, cancel: Cancel) -> Generator[str, None, Answer]:
        root = separable_root(request.json_schema)
        if not root or not request.pictures or not is_fillable(root, cancel):
            finish = finished_description if request.wants_description else None
            return (yield from self._complete(request, finish, cancel))
        self._check_open()
        compile_schema(request.json_schema, cancel)  # Refuses a schema that no value meets.
        writer = FieldWriter(
            request,
            decide=partial(self.decide, cancel=cancel),
            complete=partial(self._complete, cancel=cancel),
            count_tokens=lambda text: len(self.family.tokenizer.encode(text)),
        )
        return (yield from writer.write(root, cancel))

    def wording(self, request: Request) -> str:
        if root := separable_root(request.json_schema):
            parts = field_requests(FieldQuestion(root, request.question))
            return '\n'.join(dict.fromkeys(map(self.family.wording, parts)))[:MAX_GLOSSARY_LENGTH]
        return self.family.wording(request)

    def _complete(
        self, request: Request, finish: Finisher | None, cancel: Cancel
    ) -> Generator[str, None, Answer]:
        """Decode one answer. `finish` may end it before the model does."""
        prompt = self._prompt(request)
        schema = compile_schema(request.json_schema, cancel) if request.json_schema else None
        grammar = partial(self._grammar, schema) if schema else None
        generation = Generation(request, prompt, self.family, self.cache, self.drafter, grammar)
        detokenizer = Detokenizer(self.family.tokenizer)
        reasoning = ReasoningFilter(self.family.tokenizer)
        ids: list[int] = []
        text, final = '', None
        for token in generation.tokens(cancel):
            if not reasoning.hides(token):
                ids.append(token)
                detokenizer.push(token)
            final = finish(detokenizer.text) if finish else None
            if piece := (final or detokenizer.text)[len(text) :]:
                text += piece
                yield piece
                self._check_open()
            if final:
                break
        reasoning.check_answered(text, generation.usage.generated_tokens)
        return Answer(
            question=request.question,
            text=text,
            finish_reason='stop' if final else generation.finish_reason,
            regions=self.family.regions(request, ids) if request.locate else (),
            usage=generation.usage,
        )

    def decide(self, requests: Sequence[Request], cancel: Cancel) -> list[Answer]:
        prompts = [self._prompt(request) for request in requests]
        scorers = [ChoiceScorer(self.family.tokenizer, request.options) for request in requests]
        for prompt, scorer in zip(prompts, scorers, strict=True):
            self._check_fit(len(prompt.ids) + max(map(len, scorer.prefixes)))
        prefixes = [(scorer, prefix) for scorer in scorers for prefix in scorer.prefixes]
        sequences = (
            entries
            for prompt, scorer in zip(prompts, scorers, strict=True)
            for entries in with_continuations(prompt, scorer.prefixes)
        )
        usage = Usage()
        all_logits = self.cache.prefill(sequences, usage, cancel)
        for (scorer, prefix), logits in zip(prefixes, all_logits, strict=True):
            scorer.record(prefix, logits)
        return [
            Answer.decided(
                request, scorer.probabilities(), replace(usage, prompt_tokens=len(p.ids))
            )
            for request, scorer, p in zip(requests, scorers, prompts, strict=True)
        ]

    def use_shortcuts(self, options: Options) -> None:
        self.cache.packs, self.cache.reuses = options.pack_questions, options.reuse_prefix
        self.drafter = Drafter() if options.drafts else None

    def forget(self) -> None:
        self.cache.clear()
        if self.drafter:
            self.drafter.clear()

    def close(self) -> None:
        self._closed = True
        super().close()
        self.forget()
        self._resources.close()

    def _prompt(self, request: Request) -> Prompt:
        self._check_open()
        if request.locate and not self.family.locates:
            raise BadRequestError(f'{self.family.name} generates no boxes. Use find or answer.')
        if len(request.audio) and not self.family.hears:
            raise BadRequestError(f'This {self.family.name} model takes no audio. Ask without it.')
        request = self._with_history_as_asked(request)
        prompt = self.family.prompt(request)
        room = self.decoder.capacity - min(request.max_tokens, self.decoder.capacity // 4)
        if request.json_schema and len(prompt.ids) > room:
            # The fields' meanings give way to the answer.
            prompt = self.family.prompt(replace(request, json_schema='{}'))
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

    def _grammar(self, schema: str, vocab_size: int) -> Grammar:
        if self._grammar_tokenizer is None:
            stop_id = self.family.stop_ids[0]
            self._grammar_tokenizer = self.family.tokenizer.for_grammars(vocab_size, stop_id)
        return Grammar(self._grammar_tokenizer, schema)
