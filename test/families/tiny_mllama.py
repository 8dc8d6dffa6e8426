"""A tiny Mllama, with transformers' own model and image processor as the reference."""

from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image
from transformers import MllamaConfig, MllamaForConditionalGeneration, MllamaImageProcessorPil
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from test.families.tiny import randomise, save, write_tokenizer

OPTIONS = {'max_tiles': 0}

HIDDEN_SIZE = 64
TILE_SIZE = 200
INTERMEDIATE_LAYERS = [1, 3]
MARKERS = [
    f'<|{name}|>'
    for name in (
        'begin_of_text', 'end_of_text', 'start_header_id', 'end_header_id', 'eom_id', 'eot_id',
        'image',
    )
]  # fmt: skip


def hub_config(image_id, intermediate_layers):
    """In the form of Llama-3.2-11B-Vision-Instruct's config.json."""
    return {
        'model_type': 'mllama',
        'image_token_index': image_id,
        'vision_config': {
            'hidden_size': 24,
            'num_hidden_layers': 4,
            'num_global_layers': 2,
            'attention_heads': 2,
            'intermediate_size': 40,
            'image_size': TILE_SIZE,
            'patch_size': 40,
            'max_num_tiles': 4,
            'norm_eps': 1e-5,
            'intermediate_layers_indices': intermediate_layers,
            'vision_output_dim': 24 * (1 + len(intermediate_layers)),
        },
        'text_config': {
            'vocab_size': image_id,
            'hidden_size': HIDDEN_SIZE,
            'num_hidden_layers': 4,
            'cross_attention_layers': [1, 3],
            'num_attention_heads': 4,
            'num_key_value_heads': 2,
            'intermediate_size': 80,
            'max_position_embeddings': 1024,
            'rms_norm_eps': 1e-5,
            'rope_theta': 100.0,
            # Of the eight frequencies, two are kept, two are blended and four are scaled down.
            'rope_scaling': {
                'rope_type': 'llama3',
                'factor': 8.0,
                'low_freq_factor': 1.0,
                'high_freq_factor': 4.0,
                'original_max_position_embeddings': 60,
            },
            'pad_token_id': 0,
            'bos_token_id': 0,
            'eos_token_id': 0,
        },
    }


def write(folder):
    tokenizer = write_tokenizer(folder, MARKERS)
    image_id = tokenizer.token_to_id('<|image|>')
    # Meta's indices name a layer's input, but those of transformers 5 name its output.
    config = MllamaConfig(**hub_config(image_id, [index - 1 for index in INTERMEDIATE_LAYERS]))
    model = randomise(MllamaForConditionalGeneration(config), seed=1)
    tensors = {_hub_name(name): tensor for name, tensor in model.state_dict().items()}
    save(folder, hub_config(image_id, INTERMEDIATE_LAYERS), tensors)
    return Reference(model, tokenizer, image_id)


def _hub_name(name):
    name = name.removeprefix('model.').replace('language_model.', 'language_model.model.')
    return name.replace('lm_head', 'language_model.lm_head')


def image_processor(side):
    return MllamaImageProcessorPil(
        size={'height': side, 'width': side},
        max_image_tiles=4,
        image_mean=OPENAI_CLIP_MEAN,
        image_std=OPENAI_CLIP_STD,
    )


def turn(role, content):
    return f'<|start_header_id|>{role}<|end_header_id|>\n\n{content}<|eot_id|>'


@dataclass
class Reference:
    model: Any
    tokenizer: Any
    image_id: int

    def ids(self, pictures, question, later=''):
        dates = 'Cutting Knowledge Date: December 2023\nToday Date: 26 Jul 2024\n\n'
        text = '' if pictures else turn('system', dates)
        text += turn('user', '<|image|>' * len(pictures) + question) + later
        text += '<|start_header_id|>assistant<|end_header_id|>\n\n'
        return self.tokenizer.encode('<|begin_of_text|>' + text).ids

    def logits(self, pictures, ids, audio_embeddings=None):
        """`audio_embeddings` [tokens, HIDDEN_SIZE] replace those of the negative ids."""
        ids = torch.tensor(ids)
        embeddings = self.model.get_input_embeddings()(ids.clamp(min=0))
        if audio_embeddings is not None:
            embeddings[ids < 0] = audio_embeddings
        inputs = self._picture_inputs(pictures, ids) if pictures else {}
        # Tokens before the first picture attend to none in Meta's model, but do in transformers 5.
        has_image = ((ids == self.image_id).cumsum(0) > 0)[:, None]
        hooks = [
            layer.cross_attn.register_forward_hook(
                lambda _, __, out: (out[0] * has_image, *out[1:])
            )
            for layer in self.model.model.language_model.layers
            if hasattr(layer, 'cross_attn')
        ]
        try:
            return self._forward(embeddings, inputs)[0].numpy()
        finally:
            for hook in hooks:
                hook.remove()

    def _forward(self, embeddings, inputs):
        """The model takes no `inputs_embeds` beside pixels, so a hook puts them in."""
        table = self.model.get_input_embeddings()
        with table.register_forward_hook(lambda *_: embeddings[None]):
            ids = torch.zeros(1, len(embeddings), dtype=torch.long)
            return self.model(input_ids=ids, use_cache=False, **inputs).logits

    def _picture_inputs(self, pictures, ids):
        images = [[Image.fromarray(picture) for picture in pictures]]
        inputs = dict(image_processor(TILE_SIZE)(images, return_tensors='pt'))
        inputs.pop('num_tiles')
        reached = (ids == self.image_id).cumsum(0)[:, None] > torch.arange(len(pictures))
        mask = reached[None, :, :, None] * inputs['aspect_ratio_mask'][:, None]
        return inputs | {'cross_attention_mask': mask}
