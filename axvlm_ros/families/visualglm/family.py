"""VisualGLM's prompt. ChatGLM is a prefix LM: attention over the prompt is bidirectional."""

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
"""A picture of any size to its embeddings, [image_length, hidden_size]."""

_HAN = re.compile('[\u3400-\u9fff]')
_CHINESE_ROLES, _ENGLISH_ROLES = ('问：', '答：'), ('Q:', 'A:')
_FIRST_CHINESE_ID = 63823  # Up to [MASK]. English answers drift into these unless they are banned.


class VisualGlm(Family):
    """Uses the Chinese template if the request has a Chinese character, else the English one."""

    name = 'VisualGLM'

    def __init__(self, tokenizer: Tokenizer, encoder: Encoder, image_length: int = 32) -> None:
        self.tokenizer = tokenizer
        self._encoder = encoder
        self._placeholders = [tokenizer.marker('<pad>')] * image_length
        self._gmask = tokenizer.marker('[gMASK]')
        self._sop = tokenizer.marker('<sop>')
        self._chinese_ids = range(_FIRST_CHINESE_ID, tokenizer.marker('[MASK]'))
        self.stop_ids = (tokenizer.marker('<eop>'),)

    def prompt(self, request: Request) -> Prompt:
        if len(request.pictures) > 1:
            raise BadRequestError(
                f'VisualGLM takes one picture, and the request has {len(request.pictures)}. '
                'Send one, or use a model that takes more: see docs/models.md.'
            )
        schema = parse_schema(request.json_schema) if request.json_schema else ''
        chinese = _HAN.search(f'{self.wording(request)}{schema}')
        user, assistant = _CHINESE_ROLES if chinese else _ENGLISH_ROLES
        history = (f'{user}{t.question}\n{assistant}{t.answer}\n' for t in request.history)
        text = f'{"".join(history)}{user}{self.wording(request)}\n{assistant}'
        ids, inserts = [], []
        for picture in request.pictures:
            ids, text = self.tokenizer.encode('<img>') + self._placeholders, f'</img>{text}'
            source = Source.of(picture, partial(self._encoder, picture))
            inserts.append(Insert(source, range(len(ids) - len(self._placeholders), len(ids))))
        ids += [*self.tokenizer.encode(text), self._gmask, self._sop]
        prefix, positions = prefix_and_positions(ids, self._gmask, self._sop)
        return Prompt(
            ids,
            inserts,
            two_way=[prefix],
            positions=positions,
            stride=(0, 1),
            banned=() if chinese else self._chinese_ids,
        )


def prefix_and_positions(ids: Sequence[int], gmask: int, sop: int) -> tuple[range, Ints]:
    """The bidirectional prefix, and GLM's 2D position ids [2, len(ids)].

    The tokens from `sop` on fill in `gmask`: they share its position id, and their block position
    ids count from 1.
    """
    if ids.count(sop) != 1 or gmask not in ids:
        raise BadRequestError('A ChatGLM prompt needs a [gMASK] and exactly one <sop>.')
    index, prefix_len = np.arange(len(ids), dtype=np.int64), ids.index(sop)
    position_ids = np.where(index < prefix_len, index, ids.index(gmask))
    return range(prefix_len), np.stack([position_ids, np.maximum(index - prefix_len + 1, 0)])
