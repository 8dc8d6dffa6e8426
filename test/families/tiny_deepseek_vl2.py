"""A tiny random DeepSeek-VL2 in upstream's files, and a reference from transformers' classes."""

import torch
from PIL import Image, ImageOps
from torch.nn import functional
from transformers import SiglipVisionConfig, SiglipVisionModel
from transformers.models.deepseek_ocr2.configuration_deepseek_ocr2 import DeepseekOcr2TextConfig
from transformers.models.deepseek_ocr2.modeling_deepseek_ocr2 import DeepseekOcr2TextModel

from test.families import tiny

OPTIONS = {'max_tiles': 0}

HIDDEN_SIZE = 64
BOS, EOS = '<｜begin▁of▁sentence｜>', '<｜end▁of▁sentence｜>'  # noqa: RUF001
MARKERS = [BOS, EOS, '<image>', '<|ref|>', '<|/ref|>', '<|det|>', '<|/det|>', '<|grounding|>']
MARKERS += ['<|User|>', '<|Assistant|>']
LANGUAGE = {
    'hidden_size': HIDDEN_SIZE,
    'intermediate_size': 80,
    'moe_intermediate_size': 24,
    'num_hidden_layers': 3,
    'num_attention_heads': 2,
    'num_key_value_heads': 2,
    'n_routed_experts': 8,
    'n_shared_experts': 2,
    'num_experts_per_tok': 3,
    'topk_method': 'greedy',
    'max_position_embeddings': 4096,
    'vocab_size': 320,
}
CONFIG = {
    'model_type': 'deepseek_vl_v2',
    'candidate_resolutions': tiny.golden('deepseek_vl2')['candidate_resolutions'],
    'global_view_pos': 'head',
    'tile_tag': '2D',
    'language_config': LANGUAGE | {'first_k_dense_replace': 1, 'use_mla': False},
    'projector_config': {'model_type': 'mlp_projector', 'input_dim': 32, 'n_embed': HIDDEN_SIZE},
    'vision_config': {'layers': 2, 'mlp_ratio': 3.7362, 'patch_size': 14, 'width': 32, 'heads': 2},
}
RESOLUTIONS = {(640, 480): (768, 768), (200, 300): (384, 384), (640, 360): (768, 384)}
IMAGE_TOKENS = {(640, 480): 1023, (200, 300): 421}
"""What upstream gives pictures of these sizes."""

_TIMM_NAMES = {
    'embeddings.patch_embedding': 'patch_embed.proj',
    'embeddings.position_embedding.weight': 'pos_embed',
    'encoder.layers': 'blocks',
    'layer_norm': 'norm',
    'self_attn.out_proj': 'attn.proj',
    'post_layernorm': 'norm',
}


def write(folder):
    reference = Reference(tiny.write_tokenizer(folder, MARKERS))
    tiny.save(folder, CONFIG, reference.upstream_tensors())
    return reference


def write_fixed_answer(folder, answer):
    """A checkpoint that answers every question with `answer`, which is a list of distinct pieces.

    Its layers add nothing, and its head maps each token's embedding to the token that follows.
    """
    tokenizer = tiny.write_tokenizer(folder, MARKERS, words=[p for p in answer if p not in MARKERS])
    tensors = Reference(tokenizer).upstream_tensors()
    for name, tensor in tensors.items():
        if name.endswith(('o_proj.weight', 'down_proj.weight', 'lm_head.weight')):
            tensor.zero_()
    chain = [tokenizer.token_to_id(piece) for piece in (':', *answer, EOS)]
    tensors['language.model.embed_tokens.weight'][chain] = torch.eye(len(chain), HIDDEN_SIZE)
    tensors['language.lm_head.weight'][chain[1:]] = torch.eye(len(chain) - 1, HIDDEN_SIZE)
    tiny.save(folder, CONFIG, tensors)
    return folder


class Reference(torch.nn.Module):
    def __init__(self, tokenizer):
        super().__init__()
        self.tokenizer = tokenizer
        vision = SiglipVisionConfig(
            hidden_size=32,
            intermediate_size=119,
            num_hidden_layers=2,
            num_attention_heads=2,
            image_size=384,
            patch_size=14,
            vision_use_head=False,
        )
        self.vision = SiglipVisionModel(vision)
        self.projector = torch.nn.Sequential(
            torch.nn.Linear(4 * 32, HIDDEN_SIZE),
            torch.nn.GELU(),
            torch.nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE),
        )
        self.image_newline = torch.nn.Parameter(torch.zeros(HIDDEN_SIZE))
        self.view_seperator = torch.nn.Parameter(torch.zeros(HIDDEN_SIZE))
        kinds = ['dense', 'sparse', 'sparse']
        self.model = DeepseekOcr2TextModel(
            DeepseekOcr2TextConfig(**LANGUAGE, mlp_layer_types=kinds)
        )
        self.lm_head = torch.nn.Linear(HIDDEN_SIZE, LANGUAGE['vocab_size'], bias=False)
        tiny.randomise(self)

    def ids(self, pictures, question):
        placeholders = ''.join('<image>' * IMAGE_TOKENS[p.shape[1::-1]] + '\n' for p in pictures)
        return self.tokenizer.encode(
            f'{BOS}<|User|>: {placeholders}{question}\n\n<|Assistant|>:'
        ).ids

    def logits(self, pictures, ids):
        image_token = self.tokenizer.token_to_id('<image>')
        embeddings = tiny.input_embeddings(
            self.model, ids, image_token, [self.image_embeddings(p) for p in pictures]
        )
        return self.lm_head(self.model(inputs_embeds=embeddings).last_hidden_state[0]).numpy()

    def upstream_tensors(self):
        tensors = {'image_newline': self.image_newline, 'view_seperator': self.view_seperator}
        tensors |= self.projector.state_dict(prefix='projector.layers.')
        tensors |= self.lm_head.state_dict(prefix='language.lm_head.')
        return tensors | self._timm_vision_tensors() | self._separate_experts()

    def _timm_vision_tensors(self):
        tensors = {}
        for name, tensor in self.vision.state_dict(prefix='vision.').items():
            for ours, timm in _TIMM_NAMES.items():
                name = name.replace(ours, timm)
            tensors[name] = tensor[None] if name == 'vision.pos_embed' else tensor
        for name in [name for name in tensors if 'q_proj' in name]:
            parts = [tensors.pop(name.replace('q_proj', f'{part}_proj')) for part in 'qkv']
            tensors[name.replace('self_attn.q_proj', 'attn.qkv')] = torch.cat(parts)
        return tensors

    def _separate_experts(self):
        tensors = self.model.state_dict(prefix='language.model.')
        for name in [name for name in tensors if name.endswith('experts.down_proj')]:
            experts = name.removesuffix('.down_proj')
            gates, ups = tensors.pop(f'{experts}.gate_up_proj').chunk(2, dim=1)
            for kind, stack in {'gate': gates, 'up': ups, 'down': tensors.pop(name)}.items():
                tensors |= {f'{experts}.{n}.{kind}_proj.weight': w for n, w in enumerate(stack)}
        return tensors

    def image_embeddings(self, picture):
        image = Image.fromarray(picture)
        global_view, tiles = (
            self._with_newlines(image, size) for size in ((384, 384), RESOLUTIONS[image.size])
        )
        return torch.cat([global_view, self.view_seperator[None], tiles])

    def _with_newlines(self, image, size):
        canvas = tiny.to_tensor(ImageOps.pad(image, size, color=(127, 127, 127))) * 2 - 1
        lines = []
        for band in canvas.split(384, dim=2):
            views = [self._encode_tile(tile) for tile in band.split(384, dim=3)]
            for line in range(14):
                lines += [*(view[line] for view in views), self.image_newline[None]]
        return torch.cat(lines)

    def _encode_tile(self, pixels):
        grid = self.vision(pixels).last_hidden_state.mT.unflatten(2, (27, 27))
        merged = functional.unfold(functional.pad(grid, (0, 1, 0, 1)), 2, stride=2)
        return self.projector(merged.mT).reshape(14, 14, HIDDEN_SIZE)
