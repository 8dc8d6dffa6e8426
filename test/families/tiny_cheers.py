"""A tiny random Cheers in upstream's files, and a reference from transformers' classes.

Janus's autoencoder is the same network, once the attention in its coarsest level is taken out.
"""

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import nn
from torch.nn import functional
from transformers import Qwen2Config, Qwen2ForCausalLM, SiglipVisionConfig, SiglipVisionModel
from transformers.models.janus.configuration_janus import JanusVQVAEConfig
from transformers.models.janus.modeling_janus import JanusVQVAEDecoder, JanusVQVAEEncoder

from test.families import tiny

IMAGE_SIZE, IMAGE_SEQ_LEN, Z_CHANNELS = 64, 16, 4
MARKERS = ['<|endoftext|>', '<|im_start|>', '<|im_end|>']
VAE = {'resolution': IMAGE_SIZE, 'ch': 32, 'ch_mult': [1, 2, 2], 'z_channels': Z_CHANNELS}
VISION = {
    'hidden_size': 32,
    'intermediate_size': 48,
    'num_hidden_layers': 2,
    'num_attention_heads': 2,
    'image_size': IMAGE_SIZE,
    'patch_size': 8,
}
TEXT = {
    'hidden_size': 64,
    'intermediate_size': 80,
    'num_hidden_layers': 2,
    'num_attention_heads': 4,
    'num_key_value_heads': 2,
    'tie_word_embeddings': True,
    'vocab_size': 320,
    'max_position_embeddings': 32768,
}
CONFIG = {
    'model_type': 'umm',
    'vae_encoder_config': VAE,
    'vae_decoder_config': VAE,
    'vision_representation_config': VISION,
    'text_config': TEXT,
}


def write(folder):
    tokenizer = tiny.write_tokenizer(folder, MARKERS)
    tokenizer.add_special_tokens(['<image>', '<image_gen>', '<im_start>', '<im_end>', '<no_mean>'])
    reference = Reference(tokenizer)
    tiny.save(folder, CONFIG, reference.upstream_tensors())
    return reference


def _vae_half(kind, **more):
    config = JanusVQVAEConfig(
        base_channels=32,
        channel_multiplier=[1, 2, 2],
        latent_channels=Z_CHANNELS,
        double_latent=True,
    )
    half = kind(config)
    for level in half.down if kind is JanusVQVAEEncoder else half.up:
        level.attn = nn.ModuleList()
    for name, channels in more.items():
        half.add_module(name, nn.Conv2d(channels, channels, 1))
    return half


def _batch_norm():
    return nn.BatchNorm2d(4 * Z_CHANNELS, eps=1e-4, affine=False)


class Reference(nn.Module):
    def __init__(self, tokenizer):
        super().__init__()
        self.tokenizer = tokenizer
        self.vae_model = nn.ModuleDict(
            {
                'encoder': _vae_half(JanusVQVAEEncoder, quant_conv=2 * Z_CHANNELS),
                'bn': _batch_norm(),
            }
        )
        self.vae_decoder_projector = nn.ModuleDict(
            {
                'decoder': _vae_half(JanusVQVAEDecoder, post_quant_conv=Z_CHANNELS),
                'bn': _batch_norm(),
            }
        )
        vision = SiglipVisionConfig(**VISION, vision_use_head=False)
        self.vision_representation = SiglipVisionModel(vision)
        mlp = nn.Sequential(nn.Linear(128, 128), nn.GELU(), nn.Linear(128, TEXT['hidden_size']))
        self.und_projector = nn.ModuleDict({'layernorm': nn.LayerNorm(32), 'mlp': mlp})
        self.qwen = Qwen2ForCausalLM(Qwen2Config(**TEXT, rope_theta=1e6))
        tiny.randomise(self)

    def ids(self, pictures, question):
        placeholders = '<image>' * IMAGE_SEQ_LEN
        content = f'<im_start>{placeholders}<im_end>\n' * len(pictures) + question
        text = (
            '<|im_start|>system\nYou are a helpful assistant.<|im_end|>\n'
            f'<|im_start|>user\n{content}<|im_end|>\n<|im_start|>assistant\n'
        )
        return self.tokenizer.encode(text if pictures else placeholders + text).ids

    def logits(self, pictures, ids):
        noise = np.random.RandomState(0).randint(0, 256, (256, 256, 3), dtype=np.uint8)
        images = [self._image_embeddings(picture) for picture in pictures or [noise]]
        image_token = self.tokenizer.token_to_id('<image>')
        visible = torch.ones(len(ids), len(ids), dtype=torch.bool).tril()
        if pictures:
            for block in torch.nonzero(torch.tensor(ids) == image_token).split(IMAGE_SEQ_LEN):
                visible[block, block.T] = True
        mask = torch.where(visible, 0, -torch.inf)[None, None]
        embeddings = tiny.input_embeddings(self.qwen, ids, image_token, images)
        return self.qwen(inputs_embeds=embeddings, attention_mask=mask).logits[0].numpy()

    def upstream_tensors(self):
        renames = {
            'model.qwen.model.': 'model.language_model.',
            'model.qwen.lm_head.': 'lm_head.',
            '.up.0.': '.up.2.',  # Janus counts the decoder's levels from the coarsest.
            '.up.2.': '.up.0.',
        }
        tensors = {}
        for name, tensor in self.state_dict(prefix='model.').items():
            old = next((old for old in renames if old in name), None)
            tensors[name.replace(old, renames[old]) if old else name] = tensor
        return tensors

    def _image_embeddings(self, picture):
        fitted = ImageOps.contain(Image.fromarray(picture), (IMAGE_SIZE, IMAGE_SIZE))
        left, top = ((IMAGE_SIZE - length) // 2 for length in fitted.size)
        square = fitted.crop((-left, -top, IMAGE_SIZE - left, IMAGE_SIZE - top))
        features = self.vision_representation(self._reconstruct(tiny.to_tensor(square)))
        grid = self.und_projector.layernorm(features.last_hidden_state).reshape(8, 8, -1)
        corners = [grid[down::2, across::2] for down in (0, 1) for across in (0, 1)]
        return self.und_projector.mlp(torch.cat(corners, dim=-1)).flatten(0, 1)

    def _reconstruct(self, pixels):
        vae, projector = self.vae_model, self.vae_decoder_projector
        means = vae.encoder.quant_conv(vae.encoder(pixels))[:, :Z_CHANNELS]
        latent = vae.bn(functional.pixel_unshuffle(means, 2))
        deviation = (projector.bn.running_var + projector.bn.eps).sqrt()
        latent = latent * deviation[:, None, None] + projector.bn.running_mean[:, None, None]
        return projector.decoder(
            projector.decoder.post_quant_conv(functional.pixel_shuffle(latent, 2))
        )
