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

from test.families.tiny import planes, randomise, save

PICTURE_COUNTS = (0, 1)

WIDTH, HEADS, LAYERS, VOCABULARY = 48, 3, 3, 448
SIDE, QUERIES, PAD = 56, 32, 3
EVA = {'hidden_size': 24, 'num_attention_heads': 2}
QFORMER = {'hidden_size': 16, 'num_attention_heads': 4}
CONFIG = {
    'model_type': 'chatglm',
    'hidden_size': WIDTH,
    'inner_hidden_size': 80,
    'num_attention_heads': HEADS,
    'num_layers': LAYERS,
    'layernorm_epsilon': 1e-5,
    'max_sequence_length': 2048,
    'position_encoding_2d': True,
    'vocab_size': VOCABULARY,
    'image_length': QUERIES,
    'eva_config': EVA | {
        'num_layers': 2, 'inner_hidden_size': 40, 'layernorm_epsilon': 1e-6, 'patch_size': 14,
        'image_size': [SIDE, SIDE], 'vocab_size': 1, 'max_sequence_length': 17, 'pre_len': 1,
        'post_len': 0, 'in_channels': 3, 'num_classes': 0, 'layernorm_order': 'pre',
        'use_final_layernorm': False,
    },
    'qformer_config': QFORMER | {
        'num_layers': 3, 'is_decoder': [True, False, True], 'cross_attn_hidden_size': 24,
        'layernorm_epsilon': 1e-12, 'vocab_size': QUERIES, 'max_sequence_length': 0,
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
    sizes = {'num_hidden_layers': 2, 'intermediate_size': 40, 'image_size': SIDE, 'patch_size': 14}
    tower = randomise(Blip2VisionModel(Blip2VisionConfig(**EVA, **sizes, layer_norm_eps=1e-6)))
    tower.post_layernorm.eps = 1e-5
    sizes = {'num_hidden_layers': 3, 'intermediate_size': 64, 'encoder_hidden_size': 24}
    former = randomise(Blip2QFormerModel(Blip2QFormerConfig(**QFORMER, **sizes)), seed=1)
    former.queries = torch.randn(1, QUERIES, 16, generator=torch.manual_seed(2)).bfloat16().float()
    glm = randomise(ChatGlm(), seed=3)
    tensors = glm.state_dict()
    tensors |= {f'image_encoder.vit.{name}': t for name, t in _tower_tensors(tower)}
    tensors |= {f'image_encoder.qformer.transformer.{n}': t for n, t in _former_tensors(former)}
    save(folder, CONFIG, tensors, torch.float16)
    return Reference(pieces, tower, former, glm)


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


def _tower_tensors(tower):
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
    for name, tensor in tower.state_dict().items():
        yield _renamed(name, renames), tensor[0] if tensor.ndim == 3 else tensor


def _former_tensors(former):
    """Projections are fused, and each layer's last norm moves to the next layer."""
    yield 'word_embeddings.weight', former.queries[0]
    modules, last_norm = {}, former.layernorm
    for index, layer in enumerate(former.encoder.layer):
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
                input_layernorm=nn.LayerNorm(WIDTH),
                attention=_named(
                    query_key_value=nn.Linear(WIDTH, 3 * WIDTH), dense=nn.Linear(WIDTH, WIDTH)
                ),
                post_attention_layernorm=nn.LayerNorm(WIDTH),
                mlp=_named(dense_h_to_4h=nn.Linear(WIDTH, 80), dense_4h_to_h=nn.Linear(80, WIDTH)),
            )
            for _ in range(LAYERS)
        )
        self.transformer = _named(
            word_embeddings=nn.Embedding(VOCABULARY, WIDTH),
            layers=nn.ModuleList(layers),
            final_layernorm=nn.LayerNorm(WIDTH),
        )
        self.lm_head = nn.Linear(WIDTH, VOCABULARY, bias=False)
        self.image_encoder = _named(glm_proj=nn.Linear(QFORMER['hidden_size'], WIDTH))

    def forward(self, rows, context):
        """`context` is the row of <sop>, which follows [gMASK]."""
        count, alpha = len(rows), (2 * LAYERS) ** 0.5
        places = [*range(context), *[context - 1] * (count - context)]
        steps = [*[0] * context, *range(1, count - context + 1)]
        visible = torch.ones(count, count, dtype=torch.bool).tril()
        visible[:, :context] = True
        for layer in self.transformer.layers:
            rows = layer.input_layernorm(rows)
            qkv = layer.attention.query_key_value(rows).view(count, HEADS, -1).transpose(0, 1)
            query, key, value = qkv.chunk(3, dim=-1)
            query, key = (
                torch.cat(list(map(_turned, part.chunk(2, dim=-1), (places, steps))), dim=-1)
                for part in (query, key)
            )
            mixed = nn.functional.scaled_dot_product_attention(query, key, value, visible)
            rows = alpha * rows + layer.attention.dense(mixed.transpose(0, 1).flatten(1))
            rows = layer.post_attention_layernorm(rows)
            hidden = nn.functional.gelu(layer.mlp.dense_h_to_4h(rows), approximate='tanh')
            rows = alpha * rows + layer.mlp.dense_4h_to_h(hidden)
        return self.lm_head(self.transformer.final_layernorm(rows))


def _turned(values, positions):
    pairs = torch.complex(*values.chunk(2, dim=-1))
    frequencies = 10000 ** -(torch.arange(pairs.shape[-1]) / pairs.shape[-1])
    turned = pairs * torch.exp(1j * torch.tensor(positions)[:, None] * frequencies)
    return torch.cat([turned.real, turned.imag], dim=-1)


@dataclass
class Reference:
    pieces: Any
    tower: Any
    former: Any
    glm: Any

    def ids(self, pictures, question):
        return self.framed(pictures, f'Q:{question}\nA:')

    def framed(self, pictures, text):
        picture = encode(self.pieces, '<img>') + [PAD] * QUERIES if pictures else []
        ending = self.pieces.piece_to_id(['[gMASK]', '<sop>'])
        return picture + encode(self.pieces, '</img>' * len(pictures) + text) + ending

    def pixels(self, picture):
        image = Image.fromarray(picture).resize((SIDE, SIDE), Image.Resampling.BICUBIC)
        mean, std = torch.tensor([OPENAI_CLIP_MEAN, OPENAI_CLIP_STD])[..., None, None]
        return (planes(image) - mean) / std

    def logits(self, pictures, ids):
        rows = self.glm.transformer.word_embeddings(torch.tensor(ids))
        for picture in pictures:
            features = self.tower(self.pixels(picture)).last_hidden_state
            read = self.former(self.former.queries, encoder_hidden_states=features)
            first = ids.index(PAD)
            rows[first : first + QUERIES] = self.glm.image_encoder.glm_proj(read[0][0])
        return self.glm(rows, ids.index(self.pieces.piece_to_id('<sop>'))).numpy()
