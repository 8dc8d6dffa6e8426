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
from axvlm_ros.engine.request import check_one_picture
from axvlm_ros.families.deepseek_vl2.grounding import parse_regions
from axvlm_ros.families.deepseek_vl2.processing import ONE_TILE, Grid, ImageProcessor
from axvlm_ros.frames import Rgb

APPENDED_MARKERS = (
    '<image>', '<|ref|>', '<|/ref|>', '<|det|>', '<|/det|>', '<|grounding|>',
    '<|User|>', '<|Assistant|>',
)  # fmt: skip
"""Special tokens that take the next free ids where tokenizer.json lacks them."""

Encoder = Callable[[Rgb, Cancel], Floats]
"""One tile to its embeddings, [tokens_per_side ** 2, hidden_size]."""


class DeepseekVl2(Family):
    """The chat template. `separators` are those of `ImageProcessor.arrange`."""

    name = 'DeepSeek-VL2'
    locates = True
    system = ''
    """The system prompt."""

    def __init__(
        self, tokenizer: Tokenizer, encoder: Encoder, processor: ImageProcessor, separators: Floats
    ) -> None:
        self.tokenizer = tokenizer
        self._encoder = encoder
        self._processor = processor
        self._separators = separators
        self._bos = tokenizer.marker('<｜begin▁of▁sentence｜>')  # noqa: RUF001
        self._eos = tokenizer.marker('<｜end▁of▁sentence｜>')  # noqa: RUF001
        self._image_token = tokenizer.marker('<image>')
        self.stop_ids = (self._eos,)

    def prompt(self, request: Request) -> Prompt:
        join, user = self.tokenizer.join, self.tokenizer.marker('<|User|>')
        assistant: list[str | int] = ['\n\n', self.tokenizer.marker('<|Assistant|>'), ':']
        ids, inserts = join([self._bos, self.system, user]), []
        prefix = ': '
        for picture in request.pictures:
            ids += join([prefix])
            inserts.append(self._insert(picture, len(request.pictures), len(ids)))
            ids += [self._image_token] * len(inserts[-1].rows)
            prefix = '\n'
        for turn in request.history:
            # Tokenized apart, as in training, so that no token spans the colon and the answer.
            ids += join([prefix, turn.question.strip(), *assistant])
            ids += join([turn.answer.strip(), self._eos, user])
            prefix = ': '
        return Prompt(ids + join([prefix, *self._question(request), *assistant]), inserts)

    def regions(self, request: Request, ids: Sequence[int]) -> tuple[Region, ...]:
        height, width = request.pictures[0].shape[:2]
        return tuple(parse_regions(self.tokenizer, ids, self.wording(request), width, height))

    def _question(self, request: Request) -> list[str | int]:
        if not request.locate:
            return [self.wording(request)]
        check_one_picture(request)
        marker = self.tokenizer.marker
        return [marker('<|ref|>'), self.wording(request), marker('<|/ref|>'), '.']

    def _insert(self, picture: Rgb, picture_count: int, start: int) -> Insert:
        grid = self._processor.grid(picture, picture_count)
        source = Source.of(picture, partial(self._encode, picture, grid), grid)
        return Insert(source, range(start, start + self._processor.num_tokens(grid)))

    def _encode(self, picture: Rgb, grid: Grid, cancel: Cancel) -> Floats:
        def encode_tiles(layout: Grid) -> list[Floats]:
            return [self._encoder(tile, cancel) for tile in self._processor.split(picture, layout)]

        [global_view] = encode_tiles(ONE_TILE)
        tiles = [global_view] if grid == ONE_TILE else encode_tiles(grid)
        return self._processor.arrange(global_view, tiles, grid, self._separators)
