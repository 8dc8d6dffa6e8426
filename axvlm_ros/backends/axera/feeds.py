"""What a pass gives each layer beside the cache: rows, positions and a mask."""

from enum import Enum

import numpy as np
from ml_dtypes import bfloat16

from axvlm_ros.backends.axera.files import Array
from axvlm_ros.backends.axera.geometry import Pass
from axvlm_ros.engine import Chunk
from axvlm_ros.errors import ModelError

_HIDDEN = -65536


class Convention(Enum):
    """Which column of the decode mask stands for the token that is being decoded."""

    APPENDED = 'the last column'
    IN_PLACE = 'the column of its position'


def layer_feed(chunk: Chunk, step: Pass, convention: Convention) -> dict[str, Array]:
    """`input` [1, P, width], `indices` and `mask` [1, P, history + P], padded to the group's P."""
    group, first = step.group, step.start - chunk.start
    rows = slice(first, first + step.rows)
    hidden = np.zeros((1, group.rows, chunk.embeddings.shape[1]), dtype=bfloat16)
    hidden[0, : step.rows] = chunk.embeddings[rows]
    indices = np.zeros(group.indices_shape, dtype=group.indices_type)
    indices[..., : step.rows] = chunk.positions[:, rows]
    in_place = group.rows == 1 and convention is Convention.IN_PLACE
    mask = _mask(chunk, step, own_column=step.start if in_place else group.history)
    return {'input': hidden, 'indices': indices, 'mask': mask}


def _mask(chunk: Chunk, step: Pass, own_column: int) -> Array:
    first = step.start - chunk.start
    end = first + step.rows
    if chunk.visible is None:
        visible = np.tri(step.rows, end, first, dtype=bool)
    elif chunk.visible[first:end, end:].any():
        raise ModelError('The NPU cannot let a token see beyond its chunk. Use another backend.')
    else:
        visible = chunk.visible[first:end, :end]
    sees = np.zeros((1, step.group.rows, step.group.history + step.group.rows), dtype=bool)
    real = sees[0, : step.rows]
    real[:, : chunk.start] = True
    real[:, chunk.start : step.start] = visible[:, :first]
    real[:, own_column : own_column + step.rows] = visible[:, first:]
    mask = np.full(sees.shape, _HIDDEN, dtype=bfloat16)
    mask[sees] = 0
    return mask
