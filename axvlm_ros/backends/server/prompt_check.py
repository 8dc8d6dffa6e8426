"""Asking llama.cpp and Ollama, on their own routes, what they make of a request.

Ollama answers a prompt that exceeds its context from what is left of it, and the pictures go
first; a model without vision just ignores them. Its OpenAI-compatible route reports neither.
"""

from typing import Any

from axvlm_ros.backends.server.api_error import ApiError
from axvlm_ros.backends.server.chat_client import ChatClient
from axvlm_ros.backends.server.chat_request import blank_url
from axvlm_ros.backends.server.server_info import LLAMA_CPP, OLLAMA
from axvlm_ros.backends.server.transport import Transport
from axvlm_ros.engine import Cancel
from axvlm_ros.errors import BadRequestError, ModelError, spelled

_SHORT_TEXT = 1000  # Bytes that fit the default context beside any one picture.


class PromptCheck:
    def __init__(self, client: ChatClient) -> None:
        self._client = client
        self._transport = client.transport.beside_api()
        self._has_vision = False

    def run(self, body: dict[str, Any], cancel: Cancel, render: bool) -> str:
        """Refuse what the server would cut. With `render`, give its prompt, if it shows that."""
        software, sent = self._client.server.software, self._client.as_sent(body)
        if software == OLLAMA:
            if isinstance(sent['messages'][0]['content'], list) and not self._has_vision:
                self._check_vision(sent['model'], cancel)
            return _check_ollama(self._transport, sent, cancel)
        if software == LLAMA_CPP and render:
            short = sent | {'messages': [{'role': 'user', 'content': 'Hello'}]}
            match _ask(self._transport, 'apply-template', short, cancel):
                case {'prompt': str(prompt)}:
                    return prompt
        return ''

    def _check_vision(self, model: str, cancel: Cancel) -> None:
        match _ask(self._transport, 'api/show', {'model': model}, cancel):
            case {'capabilities': [*capabilities]}:
                self._has_vision = 'vision' in capabilities
                if not self._has_vision:
                    address = self._transport.address
                    raise BadRequestError(
                        f"The model '{address.sanitise(model)}' of the Ollama at {address} takes "
                        f'no pictures. Set {spelled("server_model")} to a model with vision.'
                    )


def _check_ollama(transport: Transport, sent: dict[str, Any], cancel: Cancel) -> str:
    messages = _native_messages(sent['messages'])
    texts = [message['content'] for message in messages if 'content' in message]
    pictures = len(messages) - len(texts)
    chat = {'model': sent['model'], 'stream': False, 'options': {'num_predict': 1}}
    if sent.get('reasoning_effort') == 'none':
        chat['think'] = False

    # First it drops whole messages, counting each picture alike, so blank ones will do.
    blank = {'images': [blank_url().partition(',')[2]]}
    light = [message | blank if 'images' in message else message for message in messages]
    rendering = chat | {'messages': light, '_debug_render_only': True}
    match _ask(transport, 'api/chat', rendering, cancel):
        case {'_debug_info': {'rendered_template': str(prompt)} as info}:
            if (kept := info.get('image_count', 0)) != pictures:
                raise _too_long(transport, f'would keep {kept} of the {pictures} pictures')
            if not pictures and len(texts) > 1 and texts[0].strip() not in prompt:
                raise _too_long(transport, 'would drop the start of the conversation')
        case _:
            prompt = ''

    # Then it cuts tokens. This trial fails instead, and else leaves the prompt in its cache.
    if pictures > 1 or len(''.join(texts).encode(errors='replace')) > _SHORT_TEXT:
        _ask(transport, 'api/chat', chat | {'messages': messages, 'truncate': False}, cancel)
    return prompt


def _native_messages(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """As Ollama converts them: each picture becomes a message of its own."""
    native = []
    for message in messages:
        content = message['content']
        parts: list[Any] = [{'text': content}] if isinstance(content, str) else content
        for part in parts:
            if 'text' in part:
                native.append({'role': message['role'], 'content': part['text']})
            else:
                data = part['image_url']['url'].partition(',')[2]
                native.append({'role': message['role'], 'images': [data]})
    return native


def _ask(transport: Transport, route: str, body: dict[str, Any], cancel: Cancel) -> Any:
    """None if it fails: a proxy may hide the route, and the real request reports other faults."""
    try:
        return transport.post(route, body, cancel)
    except ApiError as error:
        if error.mentions('exceeds') and error.mentions('context'):
            raise _too_long(transport, 'would cut off the start of the prompt') from None
    except ModelError:
        pass
    return None


def _too_long(transport: Transport, outcome: str) -> BadRequestError:
    return BadRequestError(
        f'The request exceeds the context of the Ollama at {transport.address}, which {outcome}. '
        f'Send fewer pictures or less text, lower {spelled("server_max_side")}, '
        'or start Ollama with a larger OLLAMA_CONTEXT_LENGTH.'
    )
