"""The engines of patrol.py. Each is warmed up on a grey frame, and then starts with no caches."""

from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
from contenders import PROMPT_PREFIX, LlamaCpp, tile_of

import axvlm_ros
from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.dispatch.listener import Listener
from axvlm_ros.engine import Source
from axvlm_ros.engine.cache_entry import CacheEntry
from axvlm_ros.engine.drafter import Drafter
from axvlm_ros.frames.change import Signature, is_unchanged
from axvlm_ros.frames.messages import image_message
from axvlm_ros.replay.simulation import Simulation

DESCRIBE = 'Describe the image in one sentence, naming the main objects.'
"""What the default question becomes for this model."""
MAX_TOKENS = 48
QUESTIONS = ('Is there a person?', 'Is the door open?', 'Is there an obstacle ahead?')
PERIOD = 2.0
"""Seconds of robot time from one frame to the next."""
_GREY = np.full((480, 640, 3), 128, np.uint8)


class Visit(NamedTuple):
    """All that is asked about one frame."""

    seconds: float
    text: str
    prompt_tokens: int
    generated_tokens: int
    verdicts: list[bool]


class AxvlmPatrol:
    """The node's runtime without DDS. Each question checks and compares its frame."""

    def __init__(self, threads: int, **parameters: Any) -> None:
        settings = Settings().changed({'cpu.threads': threads, **parameters})
        vlm = axvlm_ros.load(**settings.options)
        vlm.ask(_GREY, max_tokens=2)
        self.version = vlm.facts['runtime']
        self._answers: list[Any] = []
        listener = Listener()
        listener.on_answer = lambda answer, scene: self._answers.append(answer)
        self._robot = Simulation(settings, vlm, listener)

    def visit(self, frame: np.ndarray) -> Visit:
        robot, now = self._robot, self._robot.seconds + PERIOD
        checks = [Query(question, yes_no=True) for question in QUESTIONS]
        self._answers.clear()
        began = perf_counter()
        robot.receive(now, 'front', image_message(frame))
        for query in (Query(DESCRIBE, max_tokens=MAX_TOKENS), *checks):
            robot.runtime.ask([query])
            robot.run_until(now)
        seconds = perf_counter() - began
        description, *decisions = self._answers
        if len(decisions) != len(checks) or not all(answer.ok for answer in self._answers):
            raise RuntimeError(f'A question got no answer: {self._answers}')
        usage, verdicts = description.usage, [answer.text == 'yes' for answer in decisions]
        return Visit(
            seconds, description.text, usage.prompt_tokens, usage.generated_tokens, verdicts
        )


class LlamaCppPatrol(LlamaCpp):
    """Keeps the KV cache of the longest common prefix, picture included, as llama-server does.

    With `borrows` it gets our scene reuse too, and our drafts at its own cost of a token.
    """

    def __init__(
        self, site: Path, decoder: Path, encoder: Path, threads: int, *, borrows: bool
    ) -> None:
        super().__init__(site, decoder, encoder, threads)
        self.answer(_GREY)
        self._drafter = Drafter() if borrows else None
        self._reference: Signature | None = None
        self._picture: list[CacheEntry] = []
        self._row_cost = (self._pass_seconds(9) / self._pass_seconds(1) - 1) / 8
        self._model.reset()
        self._prefix = self._ids(PROMPT_PREFIX)
        self._model.eval(self._prefix)
        self._after_picture: list[int] = []
        [self._stop] = self._ids('<end_of_utterance>')

    def visit(self, frame: np.ndarray) -> Visit:
        began = perf_counter()
        signature = Signature.of(frame) if self._drafter else None
        if not (self._reference and is_unchanged(self._reference, signature)):
            self._reference = signature
            self._see(frame)
        self._prefill(DESCRIBE)
        prompt_tokens, ids = self._model.n_tokens, self._generate()
        verdicts = [self._is_yes(question) for question in QUESTIONS]
        text = self._model.detokenize(ids).decode().strip()
        return Visit(perf_counter() - began, text, prompt_tokens, len(ids), verdicts)

    def _see(self, frame: np.ndarray) -> None:
        self._model.n_tokens, self._after_picture = len(self._prefix), []
        self._model._ctx.kv_cache_seq_rm(-1, len(self._prefix), -1)
        self._prefill_image(tile_of(frame))
        self._picture = [CacheEntry(0, (), (Source(uuid4().bytes, np.zeros), 0))]

    def _prefill(self, question: str) -> None:
        ids = self._ids(f'<fake_token_around_image>{question}<end_of_utterance>\nAssistant:')
        kept = self._model.longest_token_prefix(self._after_picture, ids[:-1])
        self._model.n_tokens = len(self._prefix) + self._image_tokens + kept
        self._model.eval(ids[kept:])
        self._after_picture = ids

    def _is_yes(self, question: str) -> bool:
        self._prefill(f'{question}\nGive a very brief answer.')
        logits = self._logits(-1)
        return bool(logits[self._ids(' Yes')[0]] > logits[self._ids(' No')[0]])

    def _generate(self) -> list[int]:
        entries = [CacheEntry(token, ()) for token in self._after_picture]
        lookup = self._drafter.start(self._picture + entries) if self._drafter else None
        ids: list[int] = []
        accepted = [int(self._logits(-1).argmax())]
        while True:
            for token in accepted:
                if token == self._stop or len(ids) == MAX_TOKENS:
                    return ids
                ids.append(token)
                if lookup:
                    lookup.advance(token)
            if len(ids) == MAX_TOKENS:
                return ids
            draft = lookup.draft().worth_checking(lambda n: self._row_cost * n) if lookup else []
            accepted = self._verify(ids[-1], list(draft))

    def _verify(self, token: int, draft: list[int]) -> list[int]:
        """The model's next tokens, for as far as `draft` foretells them."""
        self._decode([token, *draft])
        accepted = []
        for row, drafted in enumerate([*draft, None]):
            accepted.append(int(self._logits(row).argmax()))
            if accepted[-1] != drafted:
                break
        self._model.n_tokens += len(accepted)
        return accepted

    def _decode(self, ids: list[int]) -> None:
        model = self._model
        model._ctx.kv_cache_seq_rm(-1, model.n_tokens, -1)
        model._batch.set_batch(ids, model.n_tokens, logits_all=True)
        model._ctx.decode(model._batch)

    def _pass_seconds(self, count: int) -> float:
        times = []
        for _ in range(5):
            began = perf_counter()
            self._decode([100] * count)
            self._logits(-1)
            times.append(perf_counter() - began)
        return min(times)

    def _ids(self, text: str) -> list[int]:
        return self._model.tokenize(text.encode(), add_bos=False, special=True)
