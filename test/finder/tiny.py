"""A tiny random SigLIP 2, whose tokenizer spells words letter by letter."""

import string

from tokenizers import Tokenizer, models
from transformers import SiglipConfig, SiglipModel

from test.backends.onnx.tiny import randomise

VOCABULARY = ['<pad>', '<eos>', '<bos>', '<unk>', *string.printable]


def write_tiny_siglip(folder, seed=0):
    """Save it in `folder`, and return transformers' model."""
    sizes = {
        'hidden_size': 32,
        'intermediate_size': 48,
        'num_hidden_layers': 2,
        'num_attention_heads': 4,
    }
    tokens = {'vocab_size': len(VOCABULARY), 'pad_token_id': 0, 'eos_token_id': 1}
    config = SiglipConfig(
        text_config=sizes | tokens | {'bos_token_id': 2},
        vision_config=sizes | {'image_size': 56, 'patch_size': 8},
    )
    model = randomise(SiglipModel(config), seed)
    model.save_pretrained(folder)
    ids = {token: number for number, token in enumerate(VOCABULARY)}
    tokenizer = Tokenizer(models.BPE(ids, [], unk_token='<unk>'))
    tokenizer.add_special_tokens(VOCABULARY[:4])
    tokenizer.save(str(folder / 'tokenizer.json'))
    return model
