"""A model behind an OpenAI-compatible server. It needs nothing beyond the base install."""

import math

from axvlm_ros.backends.server.redaction import without_secrets
from axvlm_ros.engine import Cancel, Options, Vlm
from axvlm_ros.errors import BadRequestError, spelled

__all__ = ['connect', 'without_secrets']


def connect(url: str, options: Options, cancel: Cancel) -> Vlm:
    """Reach the server at `url`, and find the model that it serves."""
    # Every node imports this package for `without_secrets`; most never need the HTTP client.
    from axvlm_ros.backends.server.remote import RemoteVlm

    if not 0 < (timeout := options.server_timeout) < math.inf:
        raise BadRequestError(f'{spelled("server_timeout")} is {timeout}; it must be above 0.')
    vlm = RemoteVlm(url, options, cancel)
    options.warn_if_tiled('a server')  # Not before, or each retry would add to the log.
    return vlm
