"""Finding the model that a server serves."""

import logging
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any

from axvlm_ros.backends.server.api_error import ApiError
from axvlm_ros.backends.server.retry import pause
from axvlm_ros.backends.server.transport import Transport
from axvlm_ros.engine import Cancel, Options
from axvlm_ros.errors import ModelError, did_you_mean, spelled

logger = logging.getLogger(__name__)

LLAMA_CPP = 'llama.cpp'
AXLLM = 'axllm'
OLLAMA = 'ollama'

_LOADING_POLL_SECONDS = 0.25


@dataclass(frozen=True)
class ServerInfo:
    model: str
    software: str = ''
    """LLAMA_CPP, AXLLM or OLLAMA, which need special handling; '' for any other."""


def fetch_server_info(transport: Transport, options: Options, cancel: Cancel) -> ServerInfo:
    """The model that `server_model` names, or else the only one that the server has."""
    address, name = transport.address, options.server_model.strip()
    listing = _wait_for_models(transport, options.server_timeout, cancel)
    models = listing or {}
    listed = address.sanitise(', '.join(models))
    if name:
        if models and not {name, f'{name}:latest'} & models.keys():  # Ollama implies the tag.
            hint = address.sanitise(did_you_mean(name, models))
            logger.warning("The server lists %s, but not '%s'. %s", listed, name, hint)
    elif len(models) == 1:
        [name] = models
    elif models:
        raise ModelError(
            f'The server at {address} has {listed}. Set {spelled("server_model")} to one of them.'
        )
    else:
        raise ModelError(
            f'The server at {address} lists no model. Check that the URL is that of an '
            'OpenAI-compatible API; if it is, load a model there or set '
            f'{spelled("server_model")}.',
            transient=listing is not None,
        )
    return ServerInfo(name, _detect_software(models.get(name) or models.get(f'{name}:latest', {})))


def _wait_for_models(transport: Transport, timeout: float, cancel: Cancel) -> dict[str, Any] | None:
    """A server that was launched together with the node may still be loading its model."""
    deadline, waiting = monotonic() + timeout, False
    while True:
        try:
            return _list_models(transport, cancel)
        except ApiError as error:
            if error.code != 503 or not error.mentions('loading') or monotonic() > deadline:
                raise error.to_public_error() from None
        if not waiting:
            logger.info('Waiting for the server at %s to load its model', transport.address)
            waiting = True
        pause(_LOADING_POLL_SECONDS, cancel)


def _list_models(transport: Transport, cancel: Cancel) -> dict[str, Any] | None:
    """The listed models by name, or None if there is no such list.

    Sets the transport's address to the API root that lists them.
    """
    given = transport.address
    under_v1 = given.path.removesuffix('/v1') + '/v1'
    roots = list(dict.fromkeys((given.path or under_v1, under_v1)))
    for root in roots:
        transport.address = replace(given, path=root)
        try:
            listing = transport.get('models', cancel)
        except ApiError as error:
            if error.code not in (404, 405):
                raise
        else:
            return _models_by_name(listing)
    transport.address = replace(given, path=roots[0])
    return None


def _models_by_name(listing: Any) -> dict[str, Any] | None:
    match listing:
        case {'data': None}:  # Ollama's empty list.
            return {}
        case {'data': [*entries]} | [*entries]:
            return {
                model['id']: model
                for model in entries
                if isinstance(model, dict) and isinstance(model.get('id'), str)
            }
    return None


def _detect_software(model: dict[str, Any]) -> str:
    if model.get('owned_by') == 'llamacpp':
        return LLAMA_CPP
    *namespace, tagged = f'library/{model.get("id")}'.split('/')
    if ':' in tagged and model.get('owned_by') == namespace[-1]:
        return OLLAMA
    return (
        AXLLM if 'prefill_max_token_num' in model or model.get('owned_by') == 'openai-api' else ''
    )
