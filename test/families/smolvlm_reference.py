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

    `span` is the number of tiles along the longer side; with 1 the picture is stretched to a tile.
    """

    def __init__(self, folder):
        # AutoTokenizer rebuilds the pre-tokenizer, and loses the model's own rule for digits.
        self.tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
        self._images = SmolVLMImageProcessorPil.from_pretrained(folder)
        self._template = json.loads((Path(folder) / 'chat_template.json').read_text())

    def pixels(self, picture, span=1, side=512):
        """Normalised tiles [count, 3, side, side], and the rows and columns of their grid."""
        found = self._images(
            Image.fromarray(picture),
            do_resize=span > 1,
            do_image_splitting=span > 1,
            size={'longest_edge': span * side},
            max_image_size={'longest_edge': side},
            return_row_col_info=True,
        )
        return (
            np.asarray(found['pixel_values'][0]),
            int(found['rows'][0][0]),
            int(found['cols'][0][0]),
        )

    def ids(self, pictures, *texts, span=1, side=512):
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
            _, rows, columns = self.pixels(picture, span, side)
            prompt += get_image_prompt_string(rows, columns, 64, *markers) + piece
        return self.tokenizer.encode(prompt)


class Reference(Processor):
    """The processor and the model. Arrays go in and come out as numpy."""

    def __init__(self, folder):
        super().__init__(folder)
        torch.set_num_threads(1)  # Its spinning threads crawl when anything else runs.
        self.model = AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32)
        self.model.requires_grad_(False)

    def vectors(self, picture, span=1, side=512):
        """[rows, width]"""
        pixels = torch.from_numpy(self.pixels(picture, span, side)[0])
        tower = self.model.model.vision_model
        features = tower(pixels).last_hidden_state if side == 512 else _enlarged(tower, pixels)
        return self.model.model.connector(features).flatten(0, 1).numpy()

    def logits(self, ids, vectors):
        """[len(ids), vocabulary], with `vectors` in the rows of `<image>`."""
        return self.model(inputs_embeds=self._embeddings(ids, vectors)).logits[0].numpy()

    def generate(self, ids, vectors, max_tokens):
        """The greedy answer's ids, with the stop token if it comes."""
        return self.model.generate(
            inputs_embeds=self._embeddings(ids, vectors),
            max_new_tokens=max_tokens,
            do_sample=False,
            use_cache=True,
        )[0].tolist()

    def _embeddings(self, ids, vectors):
        ids = torch.tensor(ids)
        embeddings = self.model.get_input_embeddings()(ids)
        embeddings[ids == self.model.config.image_token_id] = torch.from_numpy(vectors)
        return embeddings[None]


def _enlarged(tower, pixels):
    """What `cpu_resolution` stands for: a shrunk position table going in, 32x32 features out."""

    def resized(rows, old, new):
        grid = rows.transpose(1, 2).unflatten(2, (old, old))
        return interpolate(grid, (new, new), mode='nearest-exact').flatten(2).transpose(1, 2)

    count = pixels.shape[-1] // 16
    patches = tower.embeddings.patch_embedding(pixels).flatten(2).transpose(1, 2)
    positions = resized(tower.embeddings.position_embedding.weight[None], 32, count)
    features = tower.encoder(inputs_embeds=patches + positions).last_hidden_state
    return resized(tower.post_layernorm(features), count, 32)


def cosines(first, second):
    """Row by row."""
    lengths = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    return (first * second).sum(axis=-1) / lengths


def vectors_of(vlm, picture):
    """What our encoder makes of a picture, [rows, width]."""
    [insert] = vlm.family.prompt(Request(pictures=[picture])).inserts
    return insert.source.encode(Cancel())


def forced_logits(vlm, ids, vectors, answer):
    """Our logits before each token of `answer`, fed one by one after the prompt `ids`."""
    vlm.forget()  # The engine's idea of the cache is about to be wrong.
    embeddings = vlm.decoder.embed([*ids, *answer[:-1]])
    embeddings[np.flatnonzero(np.equal(ids, vlm.family.tokenizer.marker('<image>')))] = vectors
    logits = []
    for start, stop in pairwise([0, *range(len(ids), len(embeddings) + 1)]):
        chunk = Chunk(
            start, embeddings[start:stop], np.arange(start, stop)[None], [stop - start - 1]
        )
        logits.append(vlm.decoder.feed(chunk, Cancel())[0])
    return np.array(logits)
