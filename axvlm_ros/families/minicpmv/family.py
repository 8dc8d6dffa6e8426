"""MiniCPM-V's prompt."""

from collections.abc import Callable
from functools import partial

import numpy as np

from axvlm_ros.engine import Cancel, Family, Floats, Insert, Prompt, Request, Source, Tokenizer
from axvlm_ros.families.minicpmv.views import Slicing, View, Viewer
from axvlm_ros.frames import Rgb

ViewEncoder = Callable[[View, Cancel], Floats]
"""The tower and the resampler: a view to its vectors [queries, width]."""


class MiniCpmV(Family):
    name = 'MiniCPM-V-4'

    def __init__(
        self, tokenizer: Tokenizer, viewer: Viewer, encode_view: ViewEncoder, queries: int
    ) -> None:
        self.tokenizer = tokenizer
        self.stop_ids = [tokenizer.marker('<|im_end|>'), tokenizer.marker('</s>')]
        self._viewer = viewer
        self._encode_view = encode_view
        self._queries = queries

    def prompt(self, request: Request) -> Prompt:
        marker = self.tokenizer.marker
        start, end = marker('<|im_start|>'), marker('<|im_end|>')
        slicings = [self._viewer.slicing(p.shape[1], p.shape[0]) for p in request.pictures]
        parts: list[str | int] = [marker('<s>'), start, 'user\n']
        for number, slicing in enumerate(slicings):
            parts += [*self._placeholder(number, slicing), '\n']
        for turn in request.history:
            parts += [turn.question, end, '\n', start, 'assistant\n']
            parts += [turn.answer, end, '\n', start, 'user\n']
        ids = self.tokenizer.join([*parts, request.wording, end, '\n', start, 'assistant\n'])

        slots = [row for row, token in enumerate(ids) if token == marker('<unk>')]
        inserts = []
        for picture, slicing in zip(request.pictures, slicings, strict=True):
            count = self._queries * (1 + slicing.cols * slicing.rows)
            source = Source.of(picture, partial(self._encode, picture, slicing))
            inserts.append(Insert(source, slots[:count]))
            del slots[:count]
        return Prompt(ids, inserts)

    def _placeholder(self, number: int, slicing: Slicing) -> list[str | int]:
        slots: list[str | int] = [self.tokenizer.marker('<unk>')] * self._queries
        parts = self._tagged('image_id', [str(number)]) + self._tagged('image', slots)
        for row in range(slicing.rows):
            parts += ['\n'] * bool(row) + self._tagged('slice', slots) * slicing.cols
        return parts

    def _tagged(self, tag: str, content: list[str | int]) -> list[str | int]:
        return [self.tokenizer.marker(f'<{tag}>'), *content, self.tokenizer.marker(f'</{tag}>')]

    def _encode(self, picture: Rgb, slicing: Slicing, cancel: Cancel) -> Floats:
        vectors = []
        for view in self._viewer.views(picture, slicing):
            cancel.check()
            vectors.append(self._encode_view(view, cancel))
        return np.concatenate(vectors)
