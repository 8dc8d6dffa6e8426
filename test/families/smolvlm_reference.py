"""SmolVLM as transformers runs it, in float32, and the means to compare a backend with it."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import interpolate
from transformers import (
    AutoModelForImageTextToText,
    PreTrainedTokenizerFast,
    SmolVLMImageProcessorPil,
)
from transformers.models.smolvlm.processing_smolvlm import get_image_prompt_string

from axvlm_ros.engine import Cancel, Chunk, Request


class Processor:
    """What `SmolVLMProcessor` does, from its parts: the class itself needs torchvision.

    `tiles_per_side` is along the longer side; with 1 the picture is stretched to one tile.
    """

    def __init__(self, folder):
        # AutoTokenizer rebuilds the pre-tokenizer, and loses the model's own rule for digits.
        self.tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
        self._images = SmolVLMImageProcessorPil.from_pretrained(folder)
        self._template = json.loads((Path(folder) / 'chat_template.json').read_text())

    def pixels(self, picture, tiles_per_side=1, tile_size=512):
        """Normalised tiles [count, 3, size, size], and the rows and columns of their grid."""
        found = self._images(
            Image.fromarray(picture),
            do_resize=tiles_per_side > 1,
            do_image_splitting=tiles_per_side > 1,
            size={'longest_edge': tiles_per_side * tile_size},
            max_image_size={'longest_edge': tile_size},
            return_row_col_info=True,
        )
        return (
            np.asarray(found['pixel_values'][0]),
            int(found['rows'][0][0]),
            int(found['cols'][0][0]),
        )

    def ids(self, pictures, *texts, tiles_per_side=1, tile_size=512):
        """The prompt for `texts`, which are the user's and the assistant's in turn."""
        messages = [
            {'role': ('user', 'assistant')[index % 2], 'content': [{'type': 'text', 'text': text}]}
            for index, text in enumerate(texts)
        ]
        messages[0]['content'][:0] = [{'type': 'image'}] * len(pictures)
        prompt, *pieces = self.tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, tokenize=False, **self._template
        ).split('<image>')
        markers = '<fake_token_around_image>', '<image>', '<global-img>'
        for picture, piece in zip(pictures, pieces, strict=True):
            _, rows, columns = self.pixels(picture, tiles_per_side, tile_size)
            prompt += get_image_prompt_string(rows, columns, 64, *markers) + piece
        return self.tokenizer.encode(prompt)


class Reference(Processor):
    """The processor and the model. Arrays go in and come out as numpy."""

    def __init__(self, folder):
        super().__init__(folder)
        torch.set_num_threads(1)  # Its spinning threads crawl when anything else runs.
        self.model = AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32)
        self.model.requires_grad_(False)

    def image_embeddings(self, picture, tiles_per_side=1, tile_size=512):
        """[tokens, hidden_size]"""
        pixels = torch.from_numpy(self.pixels(picture, tiles_per_side, tile_size)[0])
        vision_model = self.model.model.vision_model
        features = (
            vision_model(pixels).last_hidden_state
            if tile_size == 512
            else _low_resolution_features(vision_model, pixels)
        )
        return self.model.model.connector(features).flatten(0, 1).numpy()

    def logits(self, ids, image_embeddings):
        """[len(ids), vocab_size], with `image_embeddings` in place of the `<image>` tokens."""
        return self.model(inputs_embeds=self._embeddings(ids, image_embeddings)).logits[0].numpy()

    def generate(self, ids, image_embeddings, max_tokens):
        """The greedy answer's ids, with the stop token if it comes."""
        return self.model.generate(
            inputs_embeds=self._embeddings(ids, image_embeddings),
            max_new_tokens=max_tokens,
            do_sample=False,
            use_cache=True,
        )[0].tolist()

    def _embeddings(self, ids, image_embeddings):
        ids = torch.tensor(ids)
        embeddings = self.model.get_input_embeddings()(ids)
        embeddings[ids == self.model.config.image_token_id] = torch.from_numpy(image_embeddings)
        return embeddings[None]


def _low_resolution_features(vision_model, pixels):
    """What `cpu_resolution` does: downsampled position embeddings in, 32x32 features out."""

    def resized(x, old, new):
        grid = x.transpose(1, 2).unflatten(2, (old, old))
        return interpolate(grid, (new, new), mode='nearest-exact').flatten(2).transpose(1, 2)

    count = pixels.shape[-1] // 16
    patches = vision_model.embeddings.patch_embedding(pixels).flatten(2).transpose(1, 2)
    positions = resized(vision_model.embeddings.position_embedding.weight[None], 32, count)
    features = vision_model.encoder(inputs_embeds=patches + positions).last_hidden_state
    return resized(vision_model.post_layernorm(features), count, 32)


def cosines(first, second):
    """The cosine similarity of each pair of embeddings."""
    lengths = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    return (first * second).sum(axis=-1) / lengths


def embeddings_of(vlm, picture):
    """Our encoder's embeddings of a picture, [tokens, hidden_size]."""
    [insert] = vlm.family.prompt(Request(pictures=[picture])).inserts
    return insert.source.encode(Cancel())


def forced_logits(vlm, ids, image_embeddings, answer):
    """Teacher forcing: our logits before each token of `answer`, after the prompt `ids`."""
    vlm.forget()  # Feeding the decoder directly invalidates the engine's prefix cache.
    embeddings = vlm.decoder.embed([*ids, *answer[:-1]])
    embeddings[np.flatnonzero(np.equal(ids, vlm.family.tokenizer.marker('<image>')))] = (
        image_embeddings
    )
    logits = []
    for start, stop in pairwise([0, *range(len(ids), len(embeddings) + 1)]):
        chunk = Chunk(
            start, embeddings[start:stop], np.arange(start, stop)[None], [stop - start - 1]
        )
        logits.append(vlm.decoder.feed(chunk, Cancel())[0])
    return np.array(logits)
