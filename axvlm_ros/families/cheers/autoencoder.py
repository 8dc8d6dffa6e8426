"""The autoencoder that a picture passes through: Cheers' tower sees only its reconstruction."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.convolution import FeatureMap
from axvlm_ros.engine import Floats

_FOLD = 2
_STATISTICS_EPS = 1e-4


@dataclass(frozen=True)
class Half:
    """The sizes of the encoder or the decoder; `widths` start at the finest level."""

    widths: Sequence[int]
    blocks: int
    latent: int
    stem: int

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Half:
        stem = config.get('ch', 128)
        widths = [stem * factor for factor in config.get('ch_mult', (1, 2, 4, 4))]
        return cls(widths, config.get('num_res_blocks', 2), config.get('z_channels', 32), stem)


def reconstructed(pixels: FeatureMap, config: Mapping[str, Any], model: Checkpoint) -> FeatureMap:
    """Pixels from 0 to 1, through the encoder and the decoder that was tuned for the tower."""
    encoder, decoder = model / 'vae_model', model / 'vae_decoder_projector'
    latent = _encoded(pixels, Half.from_config(config['vae_encoder_config']), encoder / 'encoder')
    latent = _restandardised(latent, encoder / 'bn', decoder / 'bn')
    return _decoded(latent, Half.from_config(config['vae_decoder_config']), decoder / 'decoder')


def _encoded(pixels: FeatureMap, sizes: Half, weights: Checkpoint) -> FeatureMap:
    maps = pixels.convolved(weights / 'conv_in', sizes.stem)
    for level, width in enumerate(sizes.widths):
        for block in range(sizes.blocks):
            maps = maps.residual(weights / f'down.{level}.block.{block}', width)
        if level < len(sizes.widths) - 1:
            maps = maps.halved(weights / f'down.{level}.downsample.conv')
    maps = _middle(maps, weights / 'mid').activated(weights / 'norm_out')
    moments = maps.convolved(weights / 'conv_out', 2 * sizes.latent)
    moments = moments.convolved(weights / 'quant_conv', 2 * sizes.latent, 1)
    means = moments.op('Slice', [0], [sizes.latent], [1])
    return replace(means, channels=sizes.latent)


def _restandardised(latent: FeatureMap, source: Checkpoint, target: Checkpoint) -> FeatureMap:
    """From one half's statistics to the other's. They repeat over squares of 2 x 2 pixels."""
    source_mean, source_deviation = _statistics(latent, source)
    target_mean, target_deviation = _statistics(latent, target)
    gain = target_deviation / source_deviation
    return latent.op('Mul', gain).op('Add', target_mean - source_mean * gain)


def _statistics(latent: FeatureMap, weights: Checkpoint) -> tuple[Floats, Floats]:
    """The mean and standard deviation of each of the latent's values, [channels, side, side]."""

    def spread(name: str) -> Floats:
        square = weights.floats(name, latent.channels * _FOLD**2).reshape(-1, _FOLD, _FOLD)
        return np.tile(square, (latent.side // _FOLD, latent.side // _FOLD))

    return spread('running_mean'), np.sqrt(spread('running_var') + _STATISTICS_EPS)


def _decoded(latent: FeatureMap, sizes: Half, weights: Checkpoint) -> FeatureMap:
    maps = latent.convolved(weights / 'post_quant_conv', sizes.latent, 1)
    maps = _middle(maps.convolved(weights / 'conv_in', sizes.widths[-1]), weights / 'mid')
    for level, width in reversed(list(enumerate(sizes.widths))):
        for block in range(sizes.blocks + 1):
            maps = maps.residual(weights / f'up.{level}.block.{block}', width)
        if level:
            maps = maps.doubled(weights / f'up.{level}.upsample.conv')
    return maps.activated(weights / 'norm_out').convolved(weights / 'conv_out', 3)


def _middle(maps: FeatureMap, weights: Checkpoint) -> FeatureMap:
    maps = maps.residual(weights / 'block_1', maps.channels).attended(weights / 'attn_1')
    return maps.residual(weights / 'block_2', maps.channels)
