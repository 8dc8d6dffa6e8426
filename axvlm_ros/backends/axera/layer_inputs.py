"""A layer's inputs other than the KV cache: hidden states, position ids and the attention mask."""

from enum import Enum

import numpy as np
from ml_dtypes import bfloat16

from axvlm_ros.backends.axera.files import Array
from axvlm_ros.backends.axera.shape_groups import ForwardPass
from axvlm_ros.engine import Chunk
from axvlm_ros.errors import ModelError

_MASKED = -65536


class MaskLayout(Enum):
    """Which column of the decode mask stands for the token that is being decoded."""

    APPENDED = 'the last column'
    IN_PLACE = 'the column of its position'


def layer_inputs(chunk: Chunk, step: ForwardPass, layout: MaskLayout) -> dict[str, Array]:
    """The inputs for the part of `chunk` that `step` covers, padded to its shape group.

    `input` is [1, seq_len, hidden_size], `indices` the position ids, and `mask` the additive
    attention mask [1, seq_len, past_len + seq_len].
    """
    group, first = step.group, step.start - chunk.start
    tokens = slice(first, first + step.num_tokens)
    hidden_states = np.zeros((1, group.seq_len, chunk.embeddings.shape[1]), dtype=bfloat16)
    hidden_states[0, : step.num_tokens] = chunk.embeddings[tokens]
    position_ids = np.zeros(group.indices_shape, dtype=group.indices_dtype)
    position_ids[..., : step.num_tokens] = chunk.positions[:, tokens]
    in_place = group.seq_len == 1 and layout is MaskLayout.IN_PLACE
    mask = _attention_mask(chunk, step, new_column=step.start if in_place else group.past_len)
    return {'input': hidden_states, 'indices': position_ids, 'mask': mask}


def _attention_mask(chunk: Chunk, step: ForwardPass, new_column: int) -> Array:
    """The columns of the pass's own tokens start at `new_column`."""
    group, first = step.group, step.start - chunk.start
    end = first + step.num_tokens
    if chunk.visible is None:
        visible = np.tri(step.num_tokens, end, first, dtype=bool)
    elif chunk.visible[first:end, end:].any():
        raise ModelError('The NPU cannot let a token see beyond its chunk. Use another backend.')
    else:
        visible = chunk.visible[first:end, :end]
    attends = np.zeros((1, group.seq_len, group.past_len + group.seq_len), dtype=bool)
    unpadded = attends[0, : step.num_tokens]
    unpadded[:, : chunk.start] = True
    unpadded[:, chunk.start : step.start] = visible[:, :first]
    unpadded[:, new_column : new_column + step.num_tokens] = visible[:, first:]
    mask = np.full(attends.shape, _MASKED, dtype=bfloat16)
    mask[attends] = 0
    return mask
