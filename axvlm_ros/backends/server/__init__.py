"""A model behind an OpenAI-compatible server. It needs nothing beyond the base install."""

from axvlm_ros.backends.server.redaction import without_secrets
from axvlm_ros.engine import Cancel, Options, Vlm

__all__ = ['connect', 'without_secrets']


def connect(url: str, options: Options, cancel: Cancel) -> Vlm:
    """Reach the server at `url`, and find the model that it serves."""
    # Every node imports this package for `without_secrets`; most never need the HTTP client.
    from axvlm_ros.backends.server.remote import RemoteVlm

    return RemoteVlm(url, options, cancel)
