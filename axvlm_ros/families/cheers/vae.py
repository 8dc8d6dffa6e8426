"""Cheers' variational autoencoder (VAE). SigLIP is given only its reconstruction of a picture."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.convolution import FeatureMap
from axvlm_ros.engine import Floats

_PATCH = 2
_BN_EPS = 1e-4


@dataclass(frozen=True)
class _VaeConfig:
    """The sizes of the encoder or the decoder; `block_channels` start at the finest level."""

    block_channels: Sequence[int]
    num_res_blocks: int
    z_channels: int
    ch: int

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> _VaeConfig:
        ch = config.get('ch', 128)
        block_channels = [ch * factor for factor in config.get('ch_mult', (1, 2, 4, 4))]
        return cls(
            block_channels, config.get('num_res_blocks', 2), config.get('z_channels', 32), ch
        )


def reconstruct(pixels: FeatureMap, config: Mapping[str, Any], model: Checkpoint) -> FeatureMap:
    """Pixels from 0 to 1, through the encoder and the decoder that was tuned for SigLIP."""
    encoder, decoder = model / 'vae_model', model / 'vae_decoder_projector'
    encoder_config = _VaeConfig.from_config(config['vae_encoder_config'])
    decoder_config = _VaeConfig.from_config(config['vae_decoder_config'])
    latent = _encode(pixels, encoder_config, encoder / 'encoder')
    latent = _renormalize(latent, encoder / 'bn', decoder / 'bn')
    return _decode(latent, decoder_config, decoder / 'decoder')


def _encode(pixels: FeatureMap, config: _VaeConfig, weights: Checkpoint) -> FeatureMap:
    x = pixels.convolved(weights / 'conv_in', config.ch)
    for level, channels in enumerate(config.block_channels):
        for block in range(config.num_res_blocks):
            x = x.residual(weights / f'down.{level}.block.{block}', channels)
        if level < len(config.block_channels) - 1:
            x = x.halved(weights / f'down.{level}.downsample.conv')
    x = _mid_block(x, weights / 'mid').activated(weights / 'norm_out')
    moments = x.convolved(weights / 'conv_out', 2 * config.z_channels)
    moments = moments.convolved(weights / 'quant_conv', 2 * config.z_channels, 1)
    means = moments.op('Slice', [0], [config.z_channels], [1])
    return replace(means, channels=config.z_channels)


def _renormalize(latent: FeatureMap, source: Checkpoint, target: Checkpoint) -> FeatureMap:
    """From the encoder's BatchNorm statistics to the decoder's, which are per 2 x 2 patch."""
    source_mean, source_std = _batch_norm_stats(latent, source)
    target_mean, target_std = _batch_norm_stats(latent, target)
    scale = target_std / source_std
    return latent.op('Mul', scale).op('Add', target_mean - source_mean * scale)


def _batch_norm_stats(latent: FeatureMap, weights: Checkpoint) -> tuple[Floats, Floats]:
    """The mean and standard deviation of each of the latent's values, [channels, side, side]."""

    def tiled(name: str) -> Floats:
        square = weights.floats(name, latent.channels * _PATCH**2).reshape(-1, _PATCH, _PATCH)
        return np.tile(square, (latent.side // _PATCH, latent.side // _PATCH))

    return tiled('running_mean'), np.sqrt(tiled('running_var') + _BN_EPS)


def _decode(latent: FeatureMap, config: _VaeConfig, weights: Checkpoint) -> FeatureMap:
    x = latent.convolved(weights / 'post_quant_conv', config.z_channels, 1)
    x = _mid_block(x.convolved(weights / 'conv_in', config.block_channels[-1]), weights / 'mid')
    for level, channels in reversed(list(enumerate(config.block_channels))):
        for block in range(config.num_res_blocks + 1):
            x = x.residual(weights / f'up.{level}.block.{block}', channels)
        if level:
            x = x.doubled(weights / f'up.{level}.upsample.conv')
    return x.activated(weights / 'norm_out').convolved(weights / 'conv_out', 3)


def _mid_block(x: FeatureMap, weights: Checkpoint) -> FeatureMap:
    x = x.residual(weights / 'block_1', x.channels).attended(weights / 'attn_1')
    return x.residual(weights / 'block_2', x.channels)
