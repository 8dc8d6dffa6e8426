"""Where a server is, and the secrets that go to it and nowhere else."""

import os
import re
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from axvlm_ros.errors import BadRequestError

KEY_VARIABLE = 'AXVLM_API_KEY'

_MAX_QUOTED_LENGTH = 400
_SHORTEST_QUERY_SECRET = 8  # Hiding the 1 of ?version=1 would garble every message.
_URL_PUNCTUATION = "/%:@!$&'()*+,;=?"


def without_secrets(model: str) -> str:
    """A URL without its credentials and query; any other value as it is."""
    parts = re.match(r'\s*(https?://)(?:.*@)?([^?#]*)', model, re.IGNORECASE | re.DOTALL)
    return parts[1] + parts[2] if parts else model


@dataclass(frozen=True)
class Address:
    """The root of a server's API. As a string, it is a URL that is safe to show."""

    secure: bool
    host: str
    port: int
    path: str
    query: str = field(repr=False)
    authorization: str = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> 'Address':
        """Credentials in the URL are meant for this very server, so they win over the key."""
        try:
            parts = urlsplit(url)
            secure = parts.scheme == 'https'
            host = (parts.hostname or '').encode('idna').decode()
            port = parts.port or (443 if secure else 80)
            path, query = (quote(text, _URL_PUNCTUATION) for text in (parts.path, parts.query))
            user, password = unquote(parts.username or ''), unquote(parts.password or '')
            basic = b64encode(f'{user}:{password}'.encode()).decode() if user or password else ''
        except ValueError:  # Its text may quote the password.
            raise _malformed() from None
        # An @ after the host is the end of a password that has a bare / or # in it.
        if not re.fullmatch(r'[\w.:%-]+', host) or '@' in path + query + parts.fragment:
            raise _malformed()
        key = _api_key()
        in_query = [value for _, value in parse_qsl(query) if len(value) >= _SHORTEST_QUERY_SECRET]
        secrets = {key, basic, password or user, parts.password or '', *in_query} - {''}
        return cls(
            secure=secure,
            host=host,
            port=port,
            path=path.rstrip('/').removesuffix('/chat/completions'),
            query=query,
            authorization=f'Basic {basic}' if basic else key and f'Bearer {key}',
            secrets=tuple(sorted(secrets, key=len, reverse=True)),
        )

    def __str__(self) -> str:
        host = f'[{self.host}]' if ':' in self.host else self.host
        return f'{"https" if self.secure else "http"}://{host}:{self.port}{self.path}'

    def target(self, route: str) -> str:
        """What follows the method in a request for `route`."""
        return f'{self.path}/{route}?{self.query}'.removesuffix('?')

    def quoted(self, words: object) -> str:
        """Something that the server said, as one short printable line without the secrets."""
        text = str(words)
        for secret in self.secrets:
            text = text.replace(secret, '***')
        line = ' '.join(''.join(c if c.isprintable() else ' ' for c in text).split())
        return line if len(line) <= _MAX_QUOTED_LENGTH else line[:_MAX_QUOTED_LENGTH] + '...'


def _api_key() -> str:
    key = os.environ.get(KEY_VARIABLE, '').strip()
    if not (key.isascii() and key.isprintable()):
        raise BadRequestError(
            f'{KEY_VARIABLE} holds more than printable ASCII. Set it to the key alone.'
        )
    return key


def _malformed() -> BadRequestError:
    return BadRequestError(
        "The server's URL is malformed. Write it as http://HOST:PORT/v1, "
        'and percent-encode any / ? # or @ in a password.'
    )
