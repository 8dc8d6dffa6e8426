"""A tiny random MiniCPM-V 4.0 in upstream's files, and a reference from transformers' classes."""

import copy
import string

import numpy as np
import tokenizers
import torch
from PIL import Image
from tokenizers import decoders, normalizers, processors
from transformers import LlamaConfig, LlamaForCausalLM
from transformers.models.idefics3.configuration_idefics3 import Idefics3VisionConfig
from transformers.models.idefics3.modeling_idefics3 import Idefics3VisionTransformer

from test.families.tiny import randomise, save

OPTIONS = {'max_tiles': 0}
HIDDEN_SIZE, NUM_QUERIES = 256, 64
ROPE_FACTORS = np.geomspace(1, 31, 16).tolist()
LLAMA = {
    'hidden_size': HIDDEN_SIZE,
    'intermediate_size': 96,
    'num_hidden_layers': 3,
    'num_attention_heads': 4,
    'num_key_value_heads': 2,
    'head_dim': 32,  # As upstream, not hidden_size / num_attention_heads.
    'vocab_size': 496,
    'hidden_act': 'silu',
    'rms_norm_eps': 1e-6,
    'max_position_embeddings': 32768,
    'tie_word_embeddings': False,
    'rope_theta': 10000.0,
    'rope_scaling': {
        'rope_type': 'longrope',
        'factor': 1.0,
        'short_factor': ROPE_FACTORS,
        'long_factor': ROPE_FACTORS,
        'original_max_position_embeddings': 32768,
    },
}
VISION = {
    'hidden_size': 32,
    'intermediate_size': 48,
    'num_hidden_layers': 2,
    'num_attention_heads': 2,
    'image_size': 980,
    'patch_size': 14,
    'hidden_act': 'gelu_pytorch_tanh',
    'layer_norm_eps': 1e-6,
}
CONFIG = LLAMA | {
    'model_type': 'minicpmv',
    'version': 4.0,
    'query_num': NUM_QUERIES,
    'use_image_id': True,
    'slice_config': {'max_slice_nums': 9, 'patch_size': 14, 'scale_resolution': 448},
    'vision_config': VISION,
}
MARKERS = '<image> </image> <slice> </slice> <image_id> </image_id> <|im_end|> <|im_start|>'
WORDS = """user assistant Answer yes Yes no No or What Is is in front of me there a the it
person door open floor wet dark chair light on dog path clear"""

LAYOUTS = {
    (200, 300): ((364, 546), 0, 0, (0, 0)),
    (320, 240): ((518, 392), 0, 0, (0, 0)),
    (640, 480): ((518, 392), 2, 1, (364, 546)),
    (1280, 720): ((602, 336), 3, 2, (490, 406)),
    (1920, 1080): ((602, 336), 4, 2, (420, 476)),
}
"""By upstream's rules, with up to nine slices: the overview, columns, rows and a slice's size."""
SQUARE = ((448, 448), 0, 0, (0, 0))


def write(folder, square=False):
    """Write the checkpoint. With `square`, the reference stretches pictures, as the NPU does."""
    reference = Reference(square)
    save(folder, CONFIG, reference.network.state_dict())
    reference.tokenizer.save(str(folder / 'tokenizer.json'))
    return reference


def _tokenizer():
    """Like upstream's: SentencePiece BPE that falls back to bytes and starts each text with ▁."""
    pieces = ['<unk>', '<s>', '</s>', *MARKERS.split(), '\n', '▁', '.', '?']
    pieces += [*string.ascii_letters, *string.digits, *(f'<0x{n:02X}>' for n in range(256))]
    words = [f'▁{word}' for word in WORDS.split()] + ['yes', 'Yes', 'no', 'No']
    merges = [(word[:n], word[n]) for word in words for n in range(1, len(word))]
    merges = list(dict.fromkeys(merges))
    pieces += [''.join(pair) for pair in merges]
    pieces += [f'▁w{n}' for n in range(LLAMA['vocab_size'] - len(pieces))]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    model = tokenizers.models.BPE(vocabulary, merges, unk_token='<unk>', byte_fallback=True)
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Prepend('▁'), normalizers.Replace(' ', '▁')]
    )
    tokenizer.decoder = decoders.Sequence(
        [
            decoders.Replace('▁', ' '),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(' ', 1),
        ]
    )
    tokenizer.post_processor = processors.TemplateProcessing('<s> $A', special_tokens=[('<s>', 1)])
    tokenizer.add_special_tokens(['<unk>', '<s>', '</s>', *MARKERS.split()])
    return tokenizer


class Resampler(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.query = torch.nn.Parameter(torch.zeros(NUM_QUERIES, HIDDEN_SIZE))
        self.proj = torch.nn.Parameter(torch.zeros(HIDDEN_SIZE, HIDDEN_SIZE))
        self.kv_proj = torch.nn.Linear(VISION['hidden_size'], HIDDEN_SIZE, bias=False)
        self.attn = torch.nn.MultiheadAttention(HIDDEN_SIZE, HIDDEN_SIZE // 128)
        self.ln_q, self.ln_kv, self.ln_post = (
            torch.nn.LayerNorm(HIDDEN_SIZE, 1e-6) for _ in range(3)
        )

    def forward(self, features, rows, cols):
        frequencies = 10000 ** -(torch.arange(HIDDEN_SIZE // 4) / (HIDDEN_SIZE // 4))
        down, across = torch.cartesian_prod(torch.arange(rows), torch.arange(cols)).T[..., None]
        angles = (across * frequencies, down * frequencies)
        pos_embed = torch.cat([wave(a) for a in angles for wave in (torch.sin, torch.cos)], dim=1)
        values = self.ln_kv(self.kv_proj(features))
        attended, _ = self.attn(self.ln_q(self.query), values + pos_embed, values)
        return self.ln_post(attended) @ self.proj


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.vpm = Idefics3VisionTransformer(Idefics3VisionConfig(**VISION))
        self.resampler = Resampler()
        self.llm = LlamaForCausalLM(LlamaConfig(**copy.deepcopy(LLAMA)))


class Reference:
    """The model in float32, for RGB arrays of the sizes in `LAYOUTS`."""

    def __init__(self, square):
        self.network = randomise(Network())
        self.tokenizer = _tokenizer()
        self._square = square

    def _layout(self, picture):
        return SQUARE if self._square else LAYOUTS[picture.shape[1::-1]]

    def ids(self, pictures, *turns):
        """The prompt for alternating questions and answers, tokenized as one string."""
        placeholders, blocks = '<unk>' * NUM_QUERIES, []
        for number, (_, cols, rows, _) in enumerate(map(self._layout, pictures)):
            grid = '\n'.join([f'<slice>{placeholders}</slice>' * cols] * rows)
            blocks.append(f'<image_id>{number}</image_id><image>{placeholders}</image>{grid}')
        contents = ['\n'.join([*blocks, turns[0]]), *turns[1:]]
        text = ''.join(
            f'<|im_start|>{("user", "assistant")[number % 2]}\n{content}<|im_end|>\n'
            for number, content in enumerate(contents)
        )
        return self.tokenizer.encode(f'{text}<|im_start|>assistant\n').ids

    def image_embeddings(self, picture):
        """[64 a slice, hidden_size] for an RGB array."""
        overview, cols, rows, (width, height) = self._layout(picture)
        image = Image.fromarray(picture)
        slices = [image.resize(overview, Image.Resampling.BICUBIC)]
        for row, col in np.ndindex(rows, cols):
            whole = image.resize((cols * width, rows * height), Image.Resampling.BICUBIC)
            left, top = col * width, row * height
            slices.append(whole.crop((left, top, left + width, top + height)))
        return np.concatenate([self._encode(image_slice) for image_slice in slices])

    def _encode(self, image_slice):
        pixels = (torch.tensor(np.array(image_slice)).permute(2, 0, 1) / 255 - 0.5) / 0.5
        features = self.network.vpm(pixels[None]).last_hidden_state[0]
        return self.network.resampler(
            features, image_slice.height // 14, image_slice.width // 14
        ).numpy()

    def logits(self, pictures, ids):
        """[len(ids), vocab_size], with the pictures' embeddings in place of the first <unk>s."""
        ids = torch.tensor(ids)
        embeddings = self.network.llm.get_input_embeddings()(ids)
        if pictures:
            images = torch.tensor(np.concatenate([self.image_embeddings(p) for p in pictures]))
            embeddings[torch.nonzero(ids == 0)[: len(images), 0]] = images
        return self.network.llm(inputs_embeds=embeddings[None]).logits[0].numpy()
