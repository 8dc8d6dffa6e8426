"""Making the value of `model` safe to show or store."""

import re


def without_secrets(model: str) -> str:
    """A URL without its credentials and query; any other value as it is."""
    # Not a URL parser: this must take malformed URLs, and stored results hold its exact output.
    parts = re.match(r'\s*(https?://)(?:.*@)?([^?#]*)', model, re.IGNORECASE | re.DOTALL)
    return parts[1] + parts[2] if parts else model
