"""DeepSeek-VL2's networks, from a config.json that leaves out whatever has its default value."""

from __future__ import annotations

from dataclasses import dataclass

from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.config import Config
from axvlm_ros.backends.onnx.decoder_graph import DecoderGraph
from axvlm_ros.backends.onnx.experts import Experts
from axvlm_ros.backends.onnx.graph import Value
from axvlm_ros.backends.onnx.layers import swiglu
from axvlm_ros.backends.onnx.llama import Llama
from axvlm_ros.backends.onnx.projector import Projector
from axvlm_ros.backends.onnx.siglip import Siglip, SiglipNames
from axvlm_ros.errors import ModelError

_TIMM_NAMES = SiglipNames(
    patches='patch_embed.proj',
    positions='pos_embed',
    positions_batched=True,
    layers='blocks',
    attention_norm='norm1',
    qkv=('attn.qkv',),
    attention_out='attn.proj',
    mlp_norm='norm2',
    final_norm='norm',
)
_LARGER_SIZES = {2048: 'DeepSeek-VL2-Small', 2560: 'DeepSeek-VL2 (27B)'}
_FIXED = {
    'tile_tag': '2D',
    'global_view_pos': 'head',
    'projector_type': 'downsample_mlp_gelu',
    'depth': 2,
    'scoring_func': 'softmax',
    'topk_method': 'greedy',
    'norm_topk_prob': False,
    'routed_scaling_factor': 1,
    'moe_layer_freq': 1,
    'rope_scaling': None,
}
"""What other checkpoints of this `model_type`, such as DeepSeek-OCR, may set otherwise."""
_REMEDY = 'Use deepseek-ai/deepseek-vl2-tiny, or run this one on a server and give its URL.'


def check_is_tiny(config: Config) -> None:
    """Refuse every architecture but that of the tiny size."""
    language = config['language_config']
    if language.get('use_mla', True):
        name = _LARGER_SIZES.get(language.get('hidden_size'), 'a larger DeepSeek-VL2')
        raise ModelError(
            f'{config.path.parent} holds {name}, whose latent attention the CPU backend lacks. '
            + _REMEDY
        )
    settings = config | config['projector_config'] | language
    for key, value in _FIXED.items():
        if settings.get(key, value) != value:
            raise ModelError(
                f'{config.path} sets {key} to {settings[key]!r}, but DeepSeek-VL2-Tiny has '
                f'{value!r}. {_REMEDY}'
            )


def read_projector(config: Config) -> Projector:
    """The projector, and the tower before it."""
    vision, projector = config['vision_config'], config['projector_config']
    width, patch = vision['width'], vision['patch_size']
    tower = Siglip(
        width=width,
        layers=vision['layers'],
        heads=vision.get('heads', 16),
        mlp=int(width * vision['mlp_ratio']),
        patch=patch,
        side=view_side(config) // patch,
        names=_TIMM_NAMES,
    )
    outputs = config['language_config']['hidden_size']
    hidden = outputs * projector.get('mlp_ratio', 1)
    merge = projector.get('downsample_ratio', 2)
    return Projector(tower, merge, hidden, outputs, channel_major=True)


def view_side(config: Config) -> int:
    """In pixels. It is no multiple of the patch: the tower ignores the last few."""
    return int(config['vision_config'].get('image_size', 384))


@dataclass(frozen=True, kw_only=True)
class Language(Llama):
    """A Llama whose later layers add routed experts to one block that every row passes."""

    experts: Experts
    shared_mlp: int
    dense_layers: int

    @classmethod
    def read(cls, config: Config) -> Language:
        language = config['language_config']
        hidden = language['moe_intermediate_size']
        return cls.from_config(
            language,
            experts=Experts(language['n_routed_experts'], language['num_experts_per_tok'], hidden),
            shared_mlp=hidden * language['n_shared_experts'],
            dense_layers=language.get('first_k_dense_replace', 0),
        )

    def feed_forward(
        self, graph: DecoderGraph, rows: Value, weights: Checkpoint, index: int
    ) -> Value:
        if index < self.dense_layers:
            return super().feed_forward(graph, rows, weights, index)
        shared = swiglu(graph, rows, weights / 'shared_experts', self.width, self.shared_mlp)
        return graph.op('Add', shared, self.experts.build(graph, rows, weights, self.width))
