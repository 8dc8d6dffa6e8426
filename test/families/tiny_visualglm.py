"""A tiny VisualGLM. The reference is transformers' BLIP-2, then ChatGLM in plain torch."""

import re
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import sentencepiece
import torch
from PIL import Image
from torch import nn
from transformers import Blip2QFormerConfig, Blip2QFormerModel, Blip2VisionConfig, Blip2VisionModel
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from test.families.tiny import randomise, save, to_tensor

PICTURE_COUNTS = (0, 1)

HIDDEN_SIZE, HEADS, LAYERS, VOCAB_SIZE = 48, 3, 3, 448
SIZE, NUM_QUERIES, PAD = 56, 32, 3
EVA = {'hidden_size': 24, 'num_attention_heads': 2}
QFORMER = {'hidden_size': 16, 'num_attention_heads': 4}
CONFIG = {
    'model_type': 'chatglm',
    'hidden_size': HIDDEN_SIZE,
    'inner_hidden_size': 80,
    'num_attention_heads': HEADS,
    'num_layers': LAYERS,
    'layernorm_epsilon': 1e-5,
    'max_sequence_length': 2048,
    'position_encoding_2d': True,
    'vocab_size': VOCAB_SIZE,
    'image_length': NUM_QUERIES,
    'eva_config': EVA | {
        'num_layers': 2, 'inner_hidden_size': 40, 'layernorm_epsilon': 1e-6, 'patch_size': 14,
        'image_size': [SIZE, SIZE], 'vocab_size': 1, 'max_sequence_length': 17, 'pre_len': 1,
        'post_len': 0, 'in_channels': 3, 'num_classes': 0, 'layernorm_order': 'pre',
        'use_final_layernorm': False,
    },
    'qformer_config': QFORMER | {
        'num_layers': 3, 'is_decoder': [True, False, True], 'cross_attn_hidden_size': 24,
        'layernorm_epsilon': 1e-12, 'vocab_size': NUM_QUERIES, 'max_sequence_length': 0,
        'layernorm_order': 'post',
    },
}  # fmt: skip

_PIECES = [
    '<n>',
    '[MASK]',
    '[gMASK]',
    '[sMASK]',
    '<unused_0>',
    '<sop>',
    '<eop>',
    '<ENC>',
    '<dBLOCK>',
]
_PIECES += ['<|tab|>', *(f'<|blank_{length}|>' for length in range(2, 81))]
_PROSE = [
    'Q:What is in front of me?',
    'A: Yes, a door. No, a wall.',
    '问：前面是什么？答：门。',
] * 2


def write(folder):
    folder.mkdir(parents=True, exist_ok=True)
    pieces = write_tokenizer(folder / 'ice_text.model')
    sizes = {
        'num_hidden_layers': 2,
        'intermediate_size': 40,
        'image_size': SIZE,
        'patch_size': 14,
    }
    vit = randomise(Blip2VisionModel(Blip2VisionConfig(**EVA, **sizes, layer_norm_eps=1e-6)))
    vit.post_layernorm.eps = 1e-5
    sizes = {'num_hidden_layers': 3, 'intermediate_size': 64, 'encoder_hidden_size': 24}
    qformer = randomise(Blip2QFormerModel(Blip2QFormerConfig(**QFORMER, **sizes)), seed=1)
    qformer.queries = (
        torch.randn(1, NUM_QUERIES, 16, generator=torch.manual_seed(2)).bfloat16().float()
    )
    glm = randomise(ChatGlm(), seed=3)
    tensors = glm.state_dict()
    tensors |= {f'image_encoder.vit.{name}': t for name, t in _vit_tensors(vit)}
    tensors |= {f'image_encoder.qformer.transformer.{n}': t for n, t in _qformer_tensors(qformer)}
    save(folder, CONFIG, tensors, torch.float16)
    return Reference(pieces, vit, qformer, glm)


def write_tokenizer(path):
    model = BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(_PROSE),
        model_writer=model,
        vocab_size=420,
        hard_vocab_limit=False,
        user_defined_symbols=_PIECES,
        byte_fallback=True,
        pad_id=PAD,
        minloglevel=2,
        num_threads=1,
    )
    path.write_bytes(model.getvalue())
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


def encode(pieces, text):
    """As ChatGLM's own tokenizer does it."""
    text = text.replace('\n', '<n>').replace('\t', '<|tab|>')
    for length in range(80, 1, -1):
        text = text.replace(' ' * length, f'<|blank_{length}|>')
    return pieces.encode(text)


def _renamed(name, renames):
    for old, new in renames.items():
        name = re.sub(old, new, name)
    return name


def _vit_tensors(vit):
    renames = {
        'embeddings.class_embedding': 'transformer.word_embeddings.weight',
        'embeddings.position_embedding': 'transformer.position_embeddings.weight',
        'embeddings.patch_embedding': 'mixins.patch_embedding.proj',
        'post_layernorm': 'mixins.cls.ln_vision',
        'encoder': 'transformer',
        'layer_norm1': 'input_layernorm',
        'layer_norm2': 'post_attention_layernorm',
        'self_attn.qkv': 'attention.query_key_value',
        'self_attn.projection': 'attention.dense',
        'fc1': 'dense_h_to_4h',
        'fc2': 'dense_4h_to_h',
    }
    for name, tensor in vit.state_dict().items():
        yield _renamed(name, renames), tensor[0] if tensor.ndim == 3 else tensor


def _qformer_tensors(qformer):
    """Projections are fused, and each layer's last norm moves to the next layer."""
    yield 'word_embeddings.weight', qformer.queries[0]
    modules, last_norm = {}, qformer.layernorm
    for index, layer in enumerate(qformer.encoder.layer):
        own = layer.attention.attention
        parts = {
            'input_layernorm': [last_norm],
            'attention.query_key_value': [own.query, own.key, own.value],
            'attention.dense': [layer.attention.output.dense],
            'post_attention_layernorm': [layer.attention.output.LayerNorm],
            'mlp.dense_h_to_4h': [layer.intermediate_query.dense],
            'mlp.dense_4h_to_h': [layer.output_query.dense],
        }
        if cross := getattr(layer, 'crossattention', None):
            parts['cross_attention.query'] = [cross.attention.query]
            parts['cross_attention.key_value'] = [cross.attention.key, cross.attention.value]
            parts['cross_attention.dense'] = [cross.output.dense]
            parts['post_cross_attention_layernorm'] = [cross.output.LayerNorm]
        modules |= {f'layers.{index}.{name}': fused for name, fused in parts.items()}
        last_norm = layer.output_query.LayerNorm
    for name, fused in (modules | {'final_layernorm': [last_norm]}).items():
        for kind in ('weight', 'bias'):
            yield f'{name}.{kind}', torch.cat([getattr(module, kind) for module in fused])


def _named(**modules):
    return nn.ModuleDict(modules)


class ChatGlm(nn.Module):
    def __init__(self):
        super().__init__()
        layers = (
            _named(
                input_layernorm=nn.LayerNorm(HIDDEN_SIZE),
                attention=_named(
                    query_key_value=nn.Linear(HIDDEN_SIZE, 3 * HIDDEN_SIZE),
                    dense=nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE),
                ),
                post_attention_layernorm=nn.LayerNorm(HIDDEN_SIZE),
                mlp=_named(
                    dense_h_to_4h=nn.Linear(HIDDEN_SIZE, 80),
                    dense_4h_to_h=nn.Linear(80, HIDDEN_SIZE),
                ),
            )
            for _ in range(LAYERS)
        )
        self.transformer = _named(
            word_embeddings=nn.Embedding(VOCAB_SIZE, HIDDEN_SIZE),
            layers=nn.ModuleList(layers),
            final_layernorm=nn.LayerNorm(HIDDEN_SIZE),
        )
        self.lm_head = nn.Linear(HIDDEN_SIZE, VOCAB_SIZE, bias=False)
        self.image_encoder = _named(glm_proj=nn.Linear(QFORMER['hidden_size'], HIDDEN_SIZE))

    def forward(self, x, prefix_len):
        """`prefix_len` is the index of <sop>, which follows [gMASK]."""
        count, alpha = len(x), (2 * LAYERS) ** 0.5
        position_ids = [*range(prefix_len), *[prefix_len - 1] * (count - prefix_len)]
        block_position_ids = [*[0] * prefix_len, *range(1, count - prefix_len + 1)]
        positions = position_ids, block_position_ids
        visible = torch.ones(count, count, dtype=torch.bool).tril()
        visible[:, :prefix_len] = True
        for layer in self.transformer.layers:
            x = layer.input_layernorm(x)
            qkv = layer.attention.query_key_value(x).view(count, HEADS, -1).transpose(0, 1)
            query, key, value = qkv.chunk(3, dim=-1)
            query, key = (
                torch.cat(list(map(_apply_rope, part.chunk(2, dim=-1), positions)), dim=-1)
                for part in (query, key)
            )
            attn_output = nn.functional.scaled_dot_product_attention(query, key, value, visible)
            x = alpha * x + layer.attention.dense(attn_output.transpose(0, 1).flatten(1))
            x = layer.post_attention_layernorm(x)
            hidden = nn.functional.gelu(layer.mlp.dense_h_to_4h(x), approximate='tanh')
            x = alpha * x + layer.mlp.dense_4h_to_h(hidden)
        return self.lm_head(self.transformer.final_layernorm(x))


def _apply_rope(values, positions):
    pairs = torch.complex(*values.chunk(2, dim=-1))
    frequencies = 10000 ** -(torch.arange(pairs.shape[-1]) / pairs.shape[-1])
    rotated = pairs * torch.exp(1j * torch.tensor(positions)[:, None] * frequencies)
    return torch.cat([rotated.real, rotated.imag], dim=-1)


@dataclass
class Reference:
    pieces: Any
    vit: Any
    qformer: Any
    glm: Any

    def ids(self, pictures, question):
        return self.wrap_text(pictures, f'Q:{question}\nA:')

    def wrap_text(self, pictures, text):
        picture = encode(self.pieces, '<img>') + [PAD] * NUM_QUERIES if pictures else []
        ending = self.pieces.piece_to_id(['[gMASK]', '<sop>'])
        return picture + encode(self.pieces, '</img>' * len(pictures) + text) + ending

    def pixels(self, picture):
        image = Image.fromarray(picture).resize((SIZE, SIZE), Image.Resampling.BICUBIC)
        mean, std = torch.tensor([OPENAI_CLIP_MEAN, OPENAI_CLIP_STD])[..., None, None]
        return (to_tensor(image) - mean) / std

    def logits(self, pictures, ids):
        x = self.glm.transformer.word_embeddings(torch.tensor(ids))
        for picture in pictures:
            features = self.vit(self.pixels(picture)).last_hidden_state
            queries = self.qformer(self.qformer.queries, encoder_hidden_states=features)
            first = ids.index(PAD)
            x[first : first + NUM_QUERIES] = self.glm.image_encoder.glm_proj(queries[0][0])
        return self.glm(x, ids.index(self.pieces.piece_to_id('<sop>'))).numpy()
