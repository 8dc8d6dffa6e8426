"""Checkpoints with the published models' tensor names and dimensions, and random weights."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import tokenizers

Shapes = dict[str, tuple[int, ...]]

SIGLIP = {
    'hidden_size': 1152,
    'intermediate_size': 4304,
    'num_hidden_layers': 27,
    'num_attention_heads': 16,
}


@dataclass(frozen=True)
class RandomModel:
    config: dict[str, Any]
    markers: str
    shapes: Shapes

    def write(self, folder: Path, shards: int = 2) -> None:
        """As sharded bf16 safetensors, without ever holding a whole tensor."""
        (folder / 'config.json').write_text(json.dumps(self.config))
        tokenizer = tokenizers.ByteLevelBPETokenizer()
        tokenizer.train_from_iterator([''], show_progress=False)
        tokenizer.add_special_tokens(self.markers.split())
        tokenizer.save(str(folder / 'tokenizer.json'))
        weight_map = {}
        for shard in range(shards):
            name = f'model-{shard + 1:05}-of-{shards:05}.safetensors'
            shapes = dict(islice(self.shapes.items(), shard, None, shards))
            _write_shard(folder / name, shapes)
            weight_map |= dict.fromkeys(shapes, name)
        (folder / 'model.safetensors.index.json').write_text(json.dumps({'weight_map': weight_map}))


def _write_shard(path: Path, shapes: Shapes) -> None:
    header, end = {}, 0
    for name, shape in shapes.items():
        start, end = end, end + 2 * math.prod(shape)
        header[name] = {'dtype': 'BF16', 'shape': shape, 'data_offsets': [start, end]}
    text = json.dumps(header).encode()
    text += b' ' * (-len(text) % 8)
    random = np.random.default_rng(0)
    pool = random.normal(0, 0.02, 1 << 22).astype(ml_dtypes.bfloat16)
    with path.open('wb') as file:
        file.write(len(text).to_bytes(8, 'little') + text)
        for name, shape in shapes.items():
            if len(shape) == 1 and name.endswith(('weight', 'running_var')):
                file.write(np.ones(shape, pool.dtype).tobytes())
            else:
                file.writelines(_random_chunks(pool, math.prod(shape), random))


def _random_chunks(pool: np.ndarray, count: int, random: np.random.Generator) -> Iterator[bytes]:
    """Slices of the pool: drawing each value afresh would take minutes."""
    step = len(pool) // 2
    for done in range(0, count, step):
        yield pool[random.integers(step) :][: min(step, count - done)].tobytes()


def _layer(name: str, *shape: int, bias: bool = True) -> Shapes:
    return {f'{name}.weight': shape} | ({f'{name}.bias': shape[:1]} if bias else {})


def _swiglu(name: str, hidden_size: int, intermediate_size: int) -> Shapes:
    sizes = {
        'gate': (intermediate_size, hidden_size),
        'up': (intermediate_size, hidden_size),
        'down': (hidden_size, intermediate_size),
    }
    return {f'{name}.{kind}_proj.weight': shape for kind, shape in sizes.items()}


def _llama(
    body: str, head: str, config: dict[str, Any], dense_layers: int, bias: bool = False
) -> Shapes:
    """Only the first `dense_layers` layers get an MLP."""
    hidden_size, table = config['hidden_size'], (config['vocab_size'], config['hidden_size'])
    queries, keys = 128 * config['num_attention_heads'], 128 * config['num_key_value_heads']
    shapes = {f'{body}.embed_tokens.weight': table, f'{head}.weight': table}
    for index in range(config['num_hidden_layers']):
        layer = f'{body}.layers.{index}'
        for kind, outputs in zip('qkv', (queries, keys, keys), strict=True):
            shapes |= _layer(f'{layer}.self_attn.{kind}_proj', outputs, hidden_size, bias=bias)
        shapes[f'{layer}.self_attn.o_proj.weight'] = (hidden_size, queries)
        for norm in ('input_layernorm', 'post_attention_layernorm'):
            shapes[f'{layer}.{norm}.weight'] = (hidden_size,)
        if index < dense_layers:
            shapes |= _swiglu(f'{layer}.mlp', hidden_size, config['intermediate_size'])
    return shapes | {f'{body}.norm.weight': (hidden_size,)}


def _vit_layers(name: str, norm: str, attention: dict[str, int]) -> Shapes:
    shapes: Shapes = {}
    for layer in (f'{name}.{index}' for index in range(27)):
        shapes |= _layer(f'{layer}.{norm}1', 1152) | _layer(f'{layer}.{norm}2', 1152)
        shapes |= _layer(f'{layer}.mlp.fc1', 4304, 1152) | _layer(f'{layer}.mlp.fc2', 1152, 4304)
        for part, outputs in attention.items():
            shapes |= _layer(f'{layer}.{part}', outputs, 1152)
    return shapes


def _siglip(name: str, patch: int, positions: int) -> Shapes:
    attention = {f'self_attn.{kind}_proj': 1152 for kind in ('q', 'k', 'v', 'out')}
    return (
        _layer(f'{name}.embeddings.patch_embedding', 1152, 3, patch, patch)
        | {f'{name}.embeddings.position_embedding.weight': (positions, 1152)}
        | _vit_layers(f'{name}.encoder.layers', 'layer_norm', attention)
        | _layer(f'{name}.post_layernorm', 1152)
    )


def _text_config(
    hidden_size: int, intermediate_size: int, layers: int, heads: tuple[int, int], vocab_size: int
) -> dict[str, Any]:
    return {
        'hidden_size': hidden_size,
        'intermediate_size': intermediate_size,
        'num_hidden_layers': layers,
        'num_attention_heads': heads[0],
        'num_key_value_heads': heads[1],
        'head_dim': 128,
        'vocab_size': vocab_size,
        'max_position_embeddings': 4096,
    }


def minicpmv() -> RandomModel:
    config = _text_config(2560, 10240, 32, (32, 2), 73448) | {
        'model_type': 'minicpmv',
        'version': 4.0,
        'query_num': 64,
        'rope_scaling': {'short_factor': [1.0] * 64},
        'vision_config': SIGLIP | {'image_size': 980, 'patch_size': 14},
    }
    shapes = _llama('llm.model', 'llm.lm_head', config, dense_layers=32) | _siglip('vpm', 14, 4900)
    shapes |= _layer('resampler.attn.out_proj', 2560, 2560) | {
        'resampler.query': (64, 2560),
        'resampler.proj': (2560, 2560),
        'resampler.kv_proj.weight': (2560, 1152),
        'resampler.attn.in_proj_weight': (7680, 2560),
        'resampler.attn.in_proj_bias': (7680,),
    }
    for norm in ('ln_q', 'ln_kv', 'ln_post'):
        shapes |= _layer(f'resampler.{norm}', 2560)
    markers = '<unk> <s> </s> <image> </image> <image_id> </image_id> <|im_start|> <|im_end|>'
    return RandomModel(config, markers, shapes)


def deepseek_vl2() -> RandomModel:
    language = _text_config(1280, 6848, 12, (10, 10), 129280) | {
        'use_mla': False,
        'first_k_dense_replace': 1,
        'moe_intermediate_size': 896,
        'n_routed_experts': 64,
        'n_shared_experts': 2,
        'num_experts_per_tok': 6,
    }
    config = {
        'model_type': 'deepseek_vl_v2',
        'candidate_resolutions': [[384, 384], [768, 768]],
        'language_config': language,
        'projector_config': {'n_embed': 1280},
        'vision_config': {'layers': 27, 'mlp_ratio': 3.7362, 'patch_size': 14, 'width': 1152},
    }
    shapes = _llama('language.model', 'language.lm_head', language, dense_layers=1)
    for mlp in (f'language.model.layers.{index}.mlp' for index in range(1, 12)):
        shapes |= {f'{mlp}.gate.weight': (64, 1280)} | _swiglu(f'{mlp}.shared_experts', 1280, 1792)
        for expert in range(64):
            shapes |= _swiglu(f'{mlp}.experts.{expert}', 1280, 896)
    shapes |= _vit_layers('vision.blocks', 'norm', {'attn.qkv': 3456, 'attn.proj': 1152})
    shapes |= _layer('vision.patch_embed.proj', 1152, 3, 14, 14) | _layer('vision.norm', 1152)
    shapes |= _layer('projector.layers.0', 1280, 4608) | _layer('projector.layers.2', 1280, 1280)
    shapes |= {'vision.pos_embed': (1, 729, 1152)}
    shapes |= dict.fromkeys(('image_newline', 'view_seperator'), (1280,))
    return RandomModel(config, '<｜begin▁of▁sentence｜> <｜end▁of▁sentence｜>', shapes)  # noqa: RUF001


def _resnet_block(name: str, inputs: int, outputs: int) -> Shapes:
    shapes = _layer(f'{name}.norm1', inputs) | _layer(f'{name}.conv1', outputs, inputs, 3, 3)
    shapes |= _layer(f'{name}.norm2', outputs) | _layer(f'{name}.conv2', outputs, outputs, 3, 3)
    if inputs != outputs:
        shapes |= _layer(f'{name}.nin_shortcut', outputs, inputs, 1, 1)
    return shapes


def _vae_half(name: str, direction: str, inputs: int, outputs: int) -> Shapes:
    levels = list(enumerate((128, 256, 512, 512)))[:: 1 if direction == 'down' else -1]
    channels = levels[0][1]
    shapes = _layer(f'{name}.conv_in', channels, inputs, 3, 3)
    for level, out_channels in levels:
        for block in range(2 if direction == 'down' else 3):
            shapes |= _resnet_block(
                f'{name}.{direction}.{level}.block.{block}', channels, out_channels
            )
            channels = out_channels
        if level != levels[-1][0]:
            shapes |= _layer(
                f'{name}.{direction}.{level}.{direction}sample.conv', channels, channels, 3, 3
            )
    for block in ('block_1', 'block_2'):
        shapes |= _resnet_block(f'{name}.mid.{block}', 512, 512)
    for part in ('q', 'k', 'v', 'proj_out'):
        shapes |= _layer(f'{name}.mid.attn_1.{part}', 512, 512, 1, 1)
    shapes |= _layer(f'{name}.mid.attn_1.norm', 512) | _layer(f'{name}.norm_out', channels)
    return shapes | _layer(f'{name}.conv_out', outputs, channels, 3, 3)


def cheers() -> RandomModel:
    """Without the parts that generate pictures."""
    text = _text_config(1536, 8960, 28, (12, 2), 151936)
    config = {
        'model_type': 'umm',
        'text_config': text,
        'vae_encoder_config': {'resolution': 512},
        'vae_decoder_config': {'resolution': 512},
        'vision_representation_config': SIGLIP | {'image_size': 512, 'patch_size': 16},
    }
    vae, projector = 'model.vae_model', 'model.vae_decoder_projector'
    shapes = _llama('model.language_model', 'lm_head', text, dense_layers=28, bias=True)
    shapes |= _siglip('model.vision_representation', 16, 1024)
    shapes |= _vae_half(f'{vae}.encoder', 'down', 3, 64)
    shapes |= _vae_half(f'{projector}.decoder', 'up', 32, 3)
    shapes |= _layer(f'{vae}.encoder.quant_conv', 64, 64, 1, 1)
    shapes |= _layer(f'{projector}.decoder.post_quant_conv', 32, 32, 1, 1)
    shapes |= {
        f'{half}.bn.running_{s}': (128,) for half in (vae, projector) for s in ('mean', 'var')
    }
    shapes |= _layer('model.und_projector.layernorm', 1152)
    shapes |= _layer('model.und_projector.mlp.0', 4608, 4608)
    shapes |= _layer('model.und_projector.mlp.2', 1536, 4608)
    return RandomModel(config, '<|endoftext|> <|im_start|> <|im_end|>', shapes)


MODELS = {'minicpmv': minicpmv, 'deepseek_vl2': deepseek_vl2, 'cheers': cheers}
