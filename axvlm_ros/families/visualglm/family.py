"""VisualGLM's prompt, all of whose rows see each other."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from axvlm_ros.engine import (
    Cancel,
    Family,
    Floats,
    Insert,
    Ints,
    Prompt,
    Request,
    Source,
    Tokenizer,
)
from axvlm_ros.engine.schema import parse_schema
from axvlm_ros.errors import BadRequestError
from axvlm_ros.frames import Rgb

Encoder = Callable[[Rgb, Cancel], Floats]
"""A picture of any size to its vectors, [picture_rows, width]."""

_HAN = re.compile('[\u3400-\u9fff]')
_CHINESE_CUES, _ENGLISH_CUES = ('问：', '答：'), ('Q:', 'A:')
_FIRST_CHINESE_ID = 63823  # From here up to the markers; the model drifts into them unless held.


class VisualGlm(Family):
    """The Chinese template serves a request that has a Chinese character, else the English."""

    name = 'VisualGLM'

    def __init__(self, tokenizer: Tokenizer, encoder: Encoder, picture_rows: int = 32) -> None:
        self.tokenizer = tokenizer
        self._encoder = encoder
        self._slots = [tokenizer.marker('<pad>')] * picture_rows
        self._blank = tokenizer.marker('[gMASK]')
        self._start = tokenizer.marker('<sop>')
        self._chinese_ids = range(_FIRST_CHINESE_ID, tokenizer.marker('[MASK]'))
        self.stop_ids = (tokenizer.marker('<eop>'),)

    def prompt(self, request: Request) -> Prompt:
        if len(request.pictures) > 1:
            raise BadRequestError(
                f'VisualGLM looks at one picture, and the request has {len(request.pictures)}. '
                'Send one, or use a model that takes more: see docs/models.md.'
            )
        schema = parse_schema(request.json_schema) if request.json_schema else ''
        chinese = _HAN.search(f'{request.wording}{schema}')
        asked, answered = _CHINESE_CUES if chinese else _ENGLISH_CUES
        earlier = (f'{asked}{t.question}\n{answered}{t.answer}\n' for t in request.history)
        text = f'{"".join(earlier)}{asked}{request.wording}\n{answered}'
        ids, inserts = [], []
        for picture in request.pictures:
            ids, text = self.tokenizer.encode('<img>') + self._slots, f'</img>{text}'
            source = Source.of(picture, partial(self._encoder, picture))
            inserts.append(Insert(source, range(len(ids) - len(self._slots), len(ids))))
        ids += [*self.tokenizer.encode(text), self._blank, self._start]
        two_way, positions = layout(ids, self._blank, self._start)
        return Prompt(
            ids,
            inserts,
            two_way=[two_way],
            positions=positions,
            stride=(0, 1),
            banned=() if chinese else self._chinese_ids,
        )


def layout(ids: Sequence[int], blank: int, start: int) -> tuple[range, Ints]:
    """The rows that see each other, and the two channels of positions [2, len(ids)].

    From `start` on, the rows fill in `blank`: they stand at its place, and count in channel two.
    """
    if ids.count(start) != 1 or blank not in ids:
        raise BadRequestError('A ChatGLM prompt needs a [gMASK] and exactly one <sop>.')
    rows, context = np.arange(len(ids), dtype=np.int64), ids.index(start)
    places = np.where(rows < context, rows, ids.index(blank))
    return range(context), np.stack([places, np.maximum(rows - context + 1, 0)])
