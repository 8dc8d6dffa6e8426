"""What the tiny checkpoints share: random weights, sharded files, a tokenizer, a test picture."""

import json
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tokenizers
import torch
from safetensors.torch import save_file

import axvlm_ros

torch.set_num_threads(1)  # Its spinning threads crawl when anything else runs.

GOLDEN = Path(__file__).parents[1] / 'golden'

_PROSE = (
    'What is in front of me?\n\nIs the door open? Answer yes or no.\nUser: assistant: Yes. No:.'
)


def golden(name):
    return json.loads((GOLDEN / f'{name}.json').read_bytes())


def pattern(width, height):
    """The picture that the golden files were recorded on: two ramps and a chessboard."""
    y, x = np.mgrid[:height, :width]
    channels = (
        x * 255 // max(width - 1, 1),
        y * 255 // max(height - 1, 1),
        (x // 32 + y // 32) % 2 * 255,
    )
    return np.stack(channels, axis=-1).astype(np.uint8)


def randomise(model, seed=0):
    """Fill every tensor with values that bf16 holds: default zeros and ones hide mistakes."""
    generator = torch.Generator().manual_seed(seed)
    for name, tensor in model.state_dict().items():
        if not tensor.is_floating_point():
            continue
        noise = torch.randn(tensor.shape, generator=generator)
        if tensor.ndim > 1:
            fan_in = tensor[0].numel() if tensor.ndim == 4 else tensor.shape[-1]
            values = noise / fan_in**0.5
        elif name.endswith(('weight', 'running_var')):
            values = (0.3 * noise).exp()
        else:
            values = 0.5 * noise
        tensor.copy_(values.bfloat16())
    return model.eval().requires_grad_(False)


def save(folder, config, tensors, dtype=torch.bfloat16):
    """Write config.json, two shards and their index, as the hub has them."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / 'config.json').write_text(json.dumps(config))
    weight_map = {
        name: f'model-0000{1 + number % 2}-of-00002.safetensors'
        for number, name in enumerate(tensors)
    }
    stored = {
        name: (tensor.to(dtype) if tensor.is_floating_point() else tensor).contiguous().clone()
        for name, tensor in tensors.items()
    }
    for shard in set(weight_map.values()):
        save_file(
            {name: stored[name] for name in stored if weight_map[name] == shard}, folder / shard
        )
    (folder / 'model.safetensors.index.json').write_text(json.dumps({'weight_map': weight_map}))


def load(folder, **options):
    """Load a checkpoint, converting it into its own folder and not into the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv('AXVLM_CACHE', str(folder / 'cache'))
        return axvlm_ros.load(folder, **options)


def first_logits(vlm, pictures, question, **settings):
    """The logits from which a loaded model picks its first token."""
    vlm.forget()
    with mock.patch.object(vlm.decoder, 'feed_lazily', wraps=vlm.decoder.feed_lazily) as feed:
        vlm.ask(pictures, question, max_tokens=1, **settings)
    return vlm.decoder.feed(*feed.call_args.args)[0]


def to_tensor(image):
    """A Pillow image as a tensor [1, 3, height, width] from 0 to 1."""
    return torch.tensor(np.array(image)).permute(2, 0, 1)[None] / 255


def input_embeddings(model, ids, image_token, image_embeddings):
    """[1, len(ids), hidden_size], with `image_embeddings` in place of the image tokens."""
    ids = torch.tensor(ids)
    embeddings = model.get_input_embeddings()(ids)
    if image_embeddings:
        joined = torch.cat(image_embeddings)
        embeddings[torch.nonzero(ids == image_token)[: len(joined), 0]] = joined
    return embeddings[None]


def write_tokenizer(folder, markers, words=()):
    """Write a byte-level tokenizer.json of 300 tokens, then `words`, then `markers`.

    The tokenizer that it returns is the library's own, which reads markers out of text.
    """
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([_PROSE], vocab_size=300, min_frequency=1, show_progress=False)
    spec = json.loads(tokenizer.to_str())
    vocabulary = spec['model']['vocab']
    for word in words:
        vocabulary.setdefault(word, len(vocabulary))
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(spec))
    tokenizer.add_special_tokens(list(markers))
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / 'tokenizer.json'))
    return tokenizer
