"""SmolVLM's prompt, the same on every backend."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from axvlm_ros.engine import Cancel, Family, Floats, Insert, Prompt, Request, Source, Tokenizer
from axvlm_ros.families.smolvlm.processing import ImageProcessor, Tiles
from axvlm_ros.frames import Rgb

Encoder = Callable[[Tiles, Cancel], Floats]
"""All the tiles of one picture to their embeddings, [count, image_seq_len, hidden_size]."""


class SmolVlm(Family):
    """The chat template, with `image_seq_len` image tokens for each tile of each picture."""

    name = 'SmolVLM'

    def __init__(
        self,
        tokenizer: Tokenizer,
        encoder: Encoder,
        processor: ImageProcessor,
        image_seq_len: int = 64,
    ) -> None:
        self.tokenizer = tokenizer
        self._encoder = encoder
        self._processor = processor
        self._im_start = tokenizer.marker('<|im_start|>')
        self._end_of_utterance = tokenizer.marker('<end_of_utterance>')
        self._fake_image_token = tokenizer.marker('<fake_token_around_image>')
        self._global_image_token = tokenizer.marker('<global-img>')
        self._image_token = tokenizer.marker('<image>')
        self._image_seq_len = image_seq_len
        self.stop_ids = (self._end_of_utterance,)

    def prompt(self, request: Request) -> Prompt:
        blocks = [list(self._picture_parts(picture)) for picture in request.pictures]
        parts: list[str | int] = [self._im_start, 'User:' if blocks else 'User: ']
        parts += (part for block in blocks for part in block)
        end = self._end_of_utterance
        for turn in request.history:
            parts += (turn.question, end, f'\nAssistant: {turn.answer}', end, '\nUser: ')
        ids = self.tokenizer.join([*parts, self.wording(request), end, '\nAssistant:'])
        placeholders = (index for index, token in enumerate(ids) if token == self._image_token)
        inserts = [
            Insert(
                Source.of(picture, partial(self._encode, picture)),
                [next(placeholders) for _ in range(block.count(self._image_token))],
            )
            for picture, block in zip(request.pictures, blocks, strict=True)
        ]
        return Prompt(ids, inserts)

    def wording(self, request: Request) -> str:
        if request.wants_description:
            return 'Describe the image in one sentence, naming the main objects.'
        if request.yes_no:  # Told to "Answer yes or no", the 500M model leans heavily to yes.
            return f'{request.question.strip()}\nGive a very brief answer.'
        return request.wording

    def _picture_parts(self, picture: Rgb) -> Iterator[str | int]:
        placeholders = [self._image_token] * self._image_seq_len
        fake = self._fake_image_token
        rows, columns = self._processor.grid(picture)
        for row in range(1, rows + 1):
            for column in range(1, columns + 1):
                yield from (fake, self.tokenizer.marker(f'<row_{row}_col_{column}>'), *placeholders)
            yield '\n'
        if rows:
            yield '\n'
        yield from (fake, self._global_image_token, *placeholders, fake)

    def _encode(self, picture: Rgb, cancel: Cancel) -> Floats:
        embeddings = self._encoder(self._processor.split(picture), cancel)
        return embeddings.reshape(-1, embeddings.shape[-1])
