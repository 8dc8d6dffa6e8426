"""Mllama's prompt: one `<|image|>` token a picture, and the tokens that attend to each picture."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from axvlm_ros.engine import (
    Cancel,
    Family,
    Floats,
    Insert,
    Memory,
    Prompt,
    Request,
    Source,
    Tokenizer,
)
from axvlm_ros.errors import BadRequestError
from axvlm_ros.families.mllama.processing import ImageProcessor, Tiles
from axvlm_ros.frames import Rgb

Encoder = Callable[[Tiles, int, Cancel], Floats]
"""One picture's tiles and `aspect_ratio_id` to its cross-attention keys and values."""

AudioEncoder = Callable[[Sequence[Floats]], list[tuple[Source, int]]]
"""Audio clips to their sources, each with its number of tokens."""

MAX_CLIPS = 49

# The template gives today's date where it can. Its fixed one keeps answers repeatable.
_TEXT_ONLY_SYSTEM_PROMPT = 'Cutting Knowledge Date: December 2023\nToday Date: 26 Jul 2024\n\n'


class Mllama(Family):
    name = 'Mllama'

    def __init__(
        self,
        tokenizer: Tokenizer,
        encoder: Encoder,
        processor: ImageProcessor,
        audio_encoder: AudioEncoder | None = None,
    ) -> None:
        self.tokenizer = tokenizer
        self.hears = audio_encoder is not None
        self._encoder = encoder
        self._processor = processor
        self._audio_encoder = audio_encoder
        self._bos = tokenizer.marker('<|begin_of_text|>')
        self._image_token = tokenizer.marker('<|image|>')
        self._header = [tokenizer.marker(f'<|{edge}_header_id|>') for edge in ('start', 'end')]
        stops = '<|eot_id|>', '<|eom_id|>', '<|end_of_text|>'
        self.stop_ids = [tokenizer.marker(name) for name in stops]

    def prompt(self, request: Request) -> Prompt:
        clips = self._encode_audio(request.audio)
        placeholders = audio_placeholder_ids([count for _, count in clips])
        ids = self.tokenizer.join(self._conversation(request, placeholders))
        ids = with_bos(ids, self._bos, self._image_token)
        spans = cross_attention_spans(ids, self._image_token)
        memories = [
            Memory(Source.of(picture, partial(self._encode, picture)), first, end)
            for picture, (first, end) in zip(request.pictures, spans, strict=True)
        ]
        inserts = [
            Insert(source, [index for index, token in enumerate(ids) if token == -number])
            for number, (source, _) in enumerate(clips, start=1)
        ]
        return Prompt(ids, inserts, memories=memories)

    def _encode_audio(self, audio: Sequence[Floats]) -> list[tuple[Source, int]]:
        if len(audio) > MAX_CLIPS:
            raise BadRequestError(
                f'audio has {len(audio):,} clips; give a list of {MAX_CLIPS} at most.'
            )
        return self._audio_encoder(audio) if self._audio_encoder and len(audio) else []

    def _conversation(self, request: Request, placeholders: list[int]) -> list[str | int]:
        end = self.stop_ids[0]
        system = [*self._role_header('system'), _TEXT_ONLY_SYSTEM_PROMPT, end]
        images = [self._image_token] * len(request.pictures)
        parts = [*([] if images else system), *self._role_header('user'), *images, *placeholders]
        for turn in request.history:
            parts += [turn.question, end, *self._role_header('assistant'), turn.answer, end]
            parts += self._role_header('user')
        return [*parts, self.wording(request), end, *self._role_header('assistant')]

    def _role_header(self, role: str) -> list[str | int]:
        return [self._header[0], role, self._header[1], '\n\n']

    def _encode(self, picture: Rgb, cancel: Cancel) -> Floats:
        layout = self._processor.layout(*picture.shape[:2])
        return self._encoder(self._processor.split(picture, layout), layout.aspect_ratio_id, cancel)


def audio_placeholder_ids(counts: Sequence[int]) -> list[int]:
    """The placeholder ids of clips of `counts` tokens: clip k, from 1, is a run of -k."""
    return [-number for number, count in enumerate(counts, start=1) for _ in range(count)]


def with_bos(ids: list[int], bos: int, image_token: int) -> list[int]:
    """`ids` with the begin-of-text token, which goes after any leading image tokens."""
    first_text = next((index for index, token in enumerate(ids) if token != image_token), len(ids))
    return ids if bos in ids else [*ids[:first_text], bos, *ids[first_text:]]


def cross_attention_spans(ids: Sequence[int], image_token: int) -> list[tuple[int, int | None]]:
    """The tokens that attend to each picture: from its own to the next run of image tokens."""
    positions = [index for index, token in enumerate(ids) if token == image_token]
    run_starts = [index for index in positions if index - 1 not in positions]
    return [
        (index, next((start for start in run_starts if start > index), None)) for index in positions
    ]
