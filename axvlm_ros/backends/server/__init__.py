"""A model behind an OpenAI-compatible server. It needs nothing beyond the base install."""

from axvlm_ros.backends.server.address import without_secrets
from axvlm_ros.backends.server.remote import connect

__all__ = ['connect', 'without_secrets']
