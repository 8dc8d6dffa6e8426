"""The JSON body of a chat completion request."""

import re
from base64 import b64encode
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from axvlm_ros.backends.server.server_info import AXLLM, LLAMA_CPP, ServerInfo
from axvlm_ros.engine import Request, Sampling
from axvlm_ros.engine.schema import parse_schema
from axvlm_ros.frames import Rgb

_MAX_JPEG_SIDE = 65500

# The opening bracket of <image>, <|im_end|>, <__media__>, [INST] and their like.
_SPECIAL_TOKEN_START = re.compile(r'<(?=[^\s<>]+>)|\[(?=/?(?:[A-Z][A-Z_]{2,}|gMASK|img-\d+)\])')


def data_url(picture: Rgb, max_side: int) -> str:
    side = min(max_side or _MAX_JPEG_SIDE, _MAX_JPEG_SIDE)
    image = Image.fromarray(picture)
    image.thumbnail((side, side))
    file = BytesIO()
    image.save(file, 'JPEG', quality=95, subsampling=0)
    return f'data:image/jpeg;base64,{b64encode(file.getbuffer()).decode()}'


def blank_url() -> str:
    """A small grey picture, for a request in which only its presence matters."""
    return data_url(np.full((64, 64, 3), 128, np.uint8), 0)


def chat_body(request: Request, picture_urls: list[str], server: ServerInfo) -> dict[str, Any]:
    """Non-standard fields are sent only if a setting needs them: strict servers refuse them."""
    body = {
        'model': server.model,
        'messages': _messages(request, picture_urls),
        'max_tokens': request.max_tokens,
        'stream': True,
        'stream_options': {'include_usage': True},
        **_sampling(request.sampling, server.software),
    }
    if request.json_schema:
        wrapped = {'name': 'answer', 'schema': parse_schema(request.json_schema)}
        body['response_format'] = {'type': 'json_schema', 'json_schema': wrapped}
    return body


def _messages(request: Request, picture_urls: list[str]) -> list[dict[str, Any]]:
    texts = [text for turn in request.history for text in (turn.question, turn.answer)]
    messages: list[dict[str, Any]] = [
        {'role': 'assistant' if number % 2 else 'user', 'content': _escape_special_tokens(text)}
        for number, text in enumerate([*texts, request.wording])
    ]
    if picture_urls:
        pictures = [{'type': 'image_url', 'image_url': {'url': url}} for url in picture_urls]
        messages[0]['content'] = [*pictures, {'type': 'text', 'text': messages[0]['content']}]
    return messages


def _escape_special_tokens(text: str) -> str:
    """Servers parse special tokens in a message; a space after the bracket prevents that."""
    return _SPECIAL_TOKEN_START.sub(r'\g<0> ', text)


def _sampling(sampling: Sampling, software: str) -> dict[str, float]:
    fields: dict[str, float] = {}
    if sampling.temperature or software != AXLLM:  # axllm is greedy when none is given.
        fields['temperature'] = sampling.temperature
    if sampling.temperature:
        fields['top_p'] = sampling.top_p
        if sampling.top_k:
            fields['top_k'] = sampling.top_k
        if sampling.seed is not None:
            fields['seed'] = sampling.seed
    if sampling.repetition_penalty != 1:
        name = 'repeat_penalty' if software == LLAMA_CPP else 'repetition_penalty'
        fields[name] = sampling.repetition_penalty
    return fields
