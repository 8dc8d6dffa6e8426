"""A tiny random SmolVLM in upstream's files, and transformers' own model as its reference."""

import torch
from PIL import Image
from transformers import SmolVLMConfig, SmolVLMForConditionalGeneration

from test.families import tiny

MARKERS = ['<|im_start|>', '<end_of_utterance>', '<fake_token_around_image>', '<global-img>']
MARKERS += ['<image>', *(f'<row_{row}_col_{column}>' for row in '1234' for column in '1234')]
CONFIG = {
    'model_type': 'smolvlm',
    'scale_factor': 4,
    'tie_word_embeddings': False,
    'vision_config': {
        'hidden_size': 32,
        'intermediate_size': 48,
        'num_hidden_layers': 2,
        'num_attention_heads': 2,
        'image_size': 512,
        'patch_size': 16,
    },
    'text_config': {
        'model_type': 'llama',
        'hidden_size': 96,
        'intermediate_size': 80,
        'num_hidden_layers': 2,
        'num_attention_heads': 3,
        'num_key_value_heads': 1,
        'max_position_embeddings': 8192,
        'rms_norm_eps': 1e-5,
        'rope_theta': 100000,
        'vocab_size': 328,
    },
}


def write(folder):
    reference = Reference(tiny.write_tokenizer(folder, MARKERS))
    tiny.save(folder, CONFIG, reference.network.state_dict())
    return reference


class Reference:
    """Takes each picture whole, as one tile."""

    def __init__(self, tokenizer):
        self.tokenizer = tokenizer
        sections = {name: dict(CONFIG[name]) for name in ('vision_config', 'text_config')}
        image_token = tokenizer.token_to_id('<image>')
        config = SmolVLMConfig(**CONFIG | sections, image_token_id=image_token, pad_token_id=None)
        self.network = tiny.randomise(SmolVLMForConditionalGeneration(config))

    def ids(self, pictures, question):
        block = f'<fake_token_around_image><global-img>{"<image>" * 64}<fake_token_around_image>'
        content = (block * len(pictures) or ' ') + question
        return self.tokenizer.encode(
            f'<|im_start|>User:{content}<end_of_utterance>\nAssistant:'
        ).ids

    def image_embeddings(self, picture):
        """[64, hidden_size]"""
        tile = Image.fromarray(picture).resize((512, 512), Image.Resampling.LANCZOS)
        features = self.network.model.vision_model(tiny.to_tensor(tile) * 2 - 1).last_hidden_state
        return self.network.model.connector(features)[0].numpy()

    def logits(self, pictures, ids):
        images = [torch.from_numpy(self.image_embeddings(picture)) for picture in pictures]
        embeddings = tiny.input_embeddings(
            self.network, ids, self.network.config.image_token_id, images
        )
        return self.network(inputs_embeds=embeddings).logits[0].numpy()
