"""SmolVLM's prompt, the same on every backend."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from axvlm_ros.engine import Cancel, Family, Floats, Insert, Prompt, Request, Source, Tokenizer
from axvlm_ros.families.smolvlm.tiles import Tiles, Tiling
from axvlm_ros.frames import Rgb

Encoder = Callable[[Tiles, Cancel], Floats]
"""All the tiles of one picture to their vectors, [count, tile_tokens, width]."""


class SmolVlm(Family):
    """Lays out a conversation, with `tile_tokens` rows for each tile of each picture."""

    name = 'SmolVLM'

    def __init__(
        self, tokenizer: Tokenizer, encoder: Encoder, tiling: Tiling, tile_tokens: int = 64
    ) -> None:
        self.tokenizer = tokenizer
        self._encoder = encoder
        self._tiling = tiling
        self._start = tokenizer.marker('<|im_start|>')
        self._end = tokenizer.marker('<end_of_utterance>')
        self._frame = tokenizer.marker('<fake_token_around_image>')
        self._whole = tokenizer.marker('<global-img>')
        self._slot = tokenizer.marker('<image>')
        self._tile_tokens = tile_tokens
        self.stop_ids = (self._end,)

    def prompt(self, request: Request) -> Prompt:
        blocks = [list(self._picture_parts(picture)) for picture in request.pictures]
        parts: list[str | int] = [self._start, 'User:' if blocks else 'User: ']
        parts += (part for block in blocks for part in block)
        for turn in request.history:
            parts += (turn.question, self._end, f'\nAssistant: {turn.answer}', self._end)
            parts.append('\nUser: ')
        ids = self.tokenizer.join([*parts, _wording(request), self._end, '\nAssistant:'])
        slots = (row for row, token in enumerate(ids) if token == self._slot)
        inserts = [
            Insert(
                Source.of(picture, partial(self._encode, picture)),
                [next(slots) for _ in range(block.count(self._slot))],
            )
            for picture, block in zip(request.pictures, blocks, strict=True)
        ]
        return Prompt(ids, inserts)

    def _picture_parts(self, picture: Rgb) -> Iterator[str | int]:
        slots = [self._slot] * self._tile_tokens
        rows, columns = self._tiling.grid(picture)
        for row in range(1, rows + 1):
            for column in range(1, columns + 1):
                yield from (self._frame, self.tokenizer.marker(f'<row_{row}_col_{column}>'), *slots)
            yield '\n'
        if rows:
            yield '\n'
        yield from (self._frame, self._whole, *slots, self._frame)

    def _encode(self, picture: Rgb, cancel: Cancel) -> Floats:
        vectors = self._encoder(self._tiling.cut(picture), cancel)
        return vectors.reshape(-1, vectors.shape[-1])


def _wording(request: Request) -> str:
    if request.yes_no:  # Told to "Answer yes or no", the 500M model leans heavily to yes.
        return f'{request.question.strip()}\nGive a very brief answer.'
    return request.wording
