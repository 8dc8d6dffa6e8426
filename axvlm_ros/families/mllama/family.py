"""Mllama's prompt: one marker a picture, and the rows from which each picture is seen."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from axvlm_ros.engine import (
    Cancel,
    Family,
    Floats,
    Insert,
    Memory,
    Prompt,
    Request,
    Source,
    Tokenizer,
)
from axvlm_ros.errors import BadRequestError
from axvlm_ros.families.mllama.tiles import Tiles, Tiling
from axvlm_ros.frames import Rgb

Encoder = Callable[[Tiles, int, Cancel], Floats]
"""One picture's tiles and its `aspect_ratio_id` to what the cross-attention layers read."""

Hearer = Callable[[Sequence[Floats]], list[tuple[Source, int]]]
"""Clips to their sources, and the rows that each takes."""

MAX_CLIPS = 49

# The template gives today's date where it can. Its fixed one keeps answers repeatable.
_WITHOUT_PICTURES = 'Cutting Knowledge Date: December 2023\nToday Date: 26 Jul 2024\n\n'


class Mllama(Family):
    name = 'Mllama'

    def __init__(
        self, tokenizer: Tokenizer, encoder: Encoder, tiling: Tiling, hearer: Hearer | None = None
    ) -> None:
        self.tokenizer = tokenizer
        self.hears = hearer is not None
        self._encoder = encoder
        self._tiling = tiling
        self._hearer = hearer
        self._begin = tokenizer.marker('<|begin_of_text|>')
        self._image = tokenizer.marker('<|image|>')
        self._header = [tokenizer.marker(f'<|{edge}_header_id|>') for edge in ('start', 'end')]
        stops = '<|eot_id|>', '<|eom_id|>', '<|end_of_text|>'
        self.stop_ids = [tokenizer.marker(name) for name in stops]

    def prompt(self, request: Request) -> Prompt:
        clips = self._clips(request.audio)
        placeholders = clip_ids([count for _, count in clips])
        ids = self.tokenizer.join(self._conversation(request, placeholders))
        ids = with_begin(ids, self._begin, self._image)
        memories = [
            Memory(Source.of(picture, partial(self._encode, picture)), first, end)
            for picture, (first, end) in zip(request.pictures, spans(ids, self._image), strict=True)
        ]
        inserts = [
            Insert(source, [row for row, token in enumerate(ids) if token == -number])
            for number, (source, _) in enumerate(clips, start=1)
        ]
        return Prompt(ids, inserts, memories=memories)

    def _clips(self, audio: Sequence[Floats]) -> list[tuple[Source, int]]:
        if len(audio) > MAX_CLIPS:
            raise BadRequestError(
                f'audio has {len(audio):,} clips; give a list of {MAX_CLIPS} at most.'
            )
        return self._hearer(audio) if self._hearer and len(audio) else []

    def _conversation(self, request: Request, placeholders: list[int]) -> list[str | int]:
        end = self.stop_ids[0]
        parts = [] if request.pictures else [*self._opening('system'), _WITHOUT_PICTURES, end]
        parts += [*self._opening('user'), *[self._image] * len(request.pictures), *placeholders]
        for turn in request.history:
            parts += [turn.question, end, *self._opening('assistant'), turn.answer, end]
            parts += self._opening('user')
        return [*parts, request.wording, end, *self._opening('assistant')]

    def _opening(self, role: str) -> list[str | int]:
        return [self._header[0], role, self._header[1], '\n\n']

    def _encode(self, picture: Rgb, cancel: Cancel) -> Floats:
        fit = self._tiling.fit(*picture.shape[:2])
        return self._encoder(self._tiling.cut(picture, fit), fit.aspect_ratio_id, cancel)


def clip_ids(counts: Sequence[int]) -> list[int]:
    """The placeholders of clips that take `counts` rows: clip k, from 1, is a run of -k."""
    return [-number for number, count in enumerate(counts, start=1) for _ in range(count)]


def with_begin(ids: list[int], begin: int, image: int) -> list[int]:
    """`ids` with the marker `begin`, which goes after any pictures that lead."""
    lead = next((row for row, token in enumerate(ids) if token != image), len(ids))
    return ids if begin in ids else [*ids[:lead], begin, *ids[lead:]]


def spans(ids: Sequence[int], image: int) -> list[tuple[int, int | None]]:
    """The rows that see each picture: from its marker until another run of pictures starts."""
    marks = [row for row, token in enumerate(ids) if token == image]
    runs = [row for row in marks if row - 1 not in marks]
    return [(row, next((start for start in runs if start > row), None)) for row in marks]
