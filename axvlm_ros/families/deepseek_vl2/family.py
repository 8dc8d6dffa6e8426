"""DeepSeek-VL2's prompt."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from axvlm_ros.engine import (
    Cancel,
    Family,
    Floats,
    Insert,
    Prompt,
    Region,
    Request,
    Source,
    Tokenizer,
)
from axvlm_ros.errors import BadRequestError
from axvlm_ros.families.deepseek_vl2.grounding import read_regions
from axvlm_ros.families.deepseek_vl2.tiles import ONE_TILE, Grid, Tiling
from axvlm_ros.frames import Rgb

APPENDED_MARKERS = (
    '<image>', '<|ref|>', '<|/ref|>', '<|det|>', '<|/det|>', '<|grounding|>',
    '<|User|>', '<|Assistant|>',
)  # fmt: skip
"""Those that take the next free ids where tokenizer.json lacks them."""

Encoder = Callable[[Rgb, Cancel], Floats]
"""One view to its vectors, [cells * cells, width]."""


class DeepseekVl2(Family):
    """Lays out a conversation. `separators` are those of `Tiling.arrange`."""

    name = 'DeepSeek-VL2'
    locates = True
    system = ''
    """The instruction that opens every conversation."""

    def __init__(
        self, tokenizer: Tokenizer, encoder: Encoder, tiling: Tiling, separators: Floats
    ) -> None:
        self.tokenizer = tokenizer
        self._encoder = encoder
        self._tiling = tiling
        self._separators = separators
        self._begin = tokenizer.marker('<｜begin▁of▁sentence｜>')  # noqa: RUF001
        self._end = tokenizer.marker('<｜end▁of▁sentence｜>')  # noqa: RUF001
        self._slot = tokenizer.marker('<image>')
        self.stop_ids = (self._end,)

    def prompt(self, request: Request) -> Prompt:
        join, user = self.tokenizer.join, self.tokenizer.marker('<|User|>')
        cue: list[str | int] = ['\n\n', self.tokenizer.marker('<|Assistant|>'), ':']
        ids, inserts = join([self._begin, self.system, user]), []
        lead = ': '
        for picture in request.pictures:
            ids += join([lead])
            inserts.append(self._insert(picture, len(request.pictures), len(ids)))
            ids += [self._slot] * len(inserts[-1].rows)
            lead = '\n'
        for turn in request.history:
            # Apart, so that no token spans the colon and the answer: none did in training.
            ids += join([lead, turn.question.strip(), *cue])
            ids += join([turn.answer.strip(), self._end, user])
            lead = ': '
        return Prompt(ids + join([lead, *self._question(request), *cue]), inserts)

    def regions(self, request: Request, ids: Sequence[int]) -> tuple[Region, ...]:
        height, width = request.pictures[0].shape[:2]
        return tuple(read_regions(self.tokenizer, ids, request.wording, width, height))

    def _question(self, request: Request) -> list[str | int]:
        if not request.locate:
            return [request.wording]
        if len(request.pictures) != 1:
            raise BadRequestError(
                f'locate finds things in one picture, but the request has {len(request.pictures)}. '
                'Send one.'
            )
        marker = self.tokenizer.marker
        return [marker('<|ref|>'), request.wording, marker('<|/ref|>'), '.']

    def _insert(self, picture: Rgb, picture_count: int, first_row: int) -> Insert:
        grid = self._tiling.grid(picture, picture_count)
        source = Source.of(picture, partial(self._encode, picture, grid), grid)
        return Insert(source, range(first_row, first_row + self._tiling.slots(grid)))

    def _encode(self, picture: Rgb, grid: Grid, cancel: Cancel) -> Floats:
        def encoded(layout: Grid) -> list[Floats]:
            return [self._encoder(view, cancel) for view in self._tiling.cut(picture, layout)]

        [whole] = encoded(ONE_TILE)
        tiles = [whole] if grid == ONE_TILE else encoded(grid)
        return self._tiling.arrange(whole, tiles, grid, self._separators)
