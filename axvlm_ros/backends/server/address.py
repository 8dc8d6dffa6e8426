"""A server's URL and credentials, and keeping the credentials out of messages."""

import os
import re
from dataclasses import dataclass, field

import httpx2

from axvlm_ros.errors import BadRequestError

KEY_VARIABLE = 'AXVLM_API_KEY'

_DEFAULT_PORTS = {'http': 80, 'https': 443}
_MAX_MESSAGE_LENGTH = 400
_SHORTEST_QUERY_SECRET = 8  # Hiding the 1 of ?version=1 would garble every message.


@dataclass(frozen=True)
class Address:
    """The root of a server's API. As a string, it is a URL that is safe to show."""

    path: str
    """Percent-encoded, with no slash at its end."""
    base_url: httpx2.URL = field(repr=False)
    """The scheme, host, port and query of every request."""
    authorization: str = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> 'Address':
        """Credentials in the URL are specific to this server, so they override the API key."""
        url, key = _parse_url(text), _api_key()
        basic = _basic_authorization(url) if url.username or url.password else ''
        in_query = [v for _, v in url.params.multi_items() if len(v) >= _SHORTEST_QUERY_SECRET]
        encoded_password = url.userinfo.decode().partition(':')[2]
        in_userinfo = basic.removeprefix('Basic '), url.password or url.username, encoded_password
        path = url.raw_path.decode().partition('?')[0]
        return cls(
            path=path.rstrip('/').removesuffix('/chat/completions'),
            base_url=url.copy_with(userinfo=b'', query=url.query or None, fragment=None),
            authorization=basic or (key and f'Bearer {key}'),
            secrets=tuple(sorted({key, *in_userinfo, *in_query} - {''}, key=len, reverse=True)),
        )

    def __str__(self) -> str:
        url = self.base_url
        default_port = '' if url.port else f':{_DEFAULT_PORTS[url.scheme]}'
        return f'{url.scheme}://{url.netloc.decode()}{default_port}{self.path}'

    def url(self, route: str) -> httpx2.URL:
        return self.base_url.copy_with(path=f'{self.path}/{route}')

    def sanitise(self, value: object) -> str:
        """Text from the server as one short printable line, with the secrets redacted."""
        text = str(value)
        for secret in self.secrets:
            text = text.replace(secret, '***')
        line = ' '.join(''.join(c if c.isprintable() else ' ' for c in text).split())
        return line if len(line) <= _MAX_MESSAGE_LENGTH else line[:_MAX_MESSAGE_LENGTH] + '...'


def _parse_url(text: str) -> httpx2.URL:
    # The errors are not chained, as their text may quote the password.
    try:
        url = httpx2.URL(text.strip())
        host = url.raw_host.decode().encode('idna')  # As a DNS lookup does; it refuses 'a..b'.
    except (httpx2.InvalidURL, ValueError):
        raise _malformed() from None
    if (
        url.scheme not in _DEFAULT_PORTS
        or not re.fullmatch(rb'[\w.-]+|\w*:[\w.:%-]+', host)  # A name, IPv4 or IPv6.
        or not (url.port is None or 0 < url.port < 2**16)
        # An @ after the host is the end of a password that has a bare / or # in it.
        or '@' in url.raw_path.decode() + url.fragment
    ):
        raise _malformed()
    return url


def _basic_authorization(url: httpx2.URL) -> str:
    flow = httpx2.BasicAuth(url.username, url.password).auth_flow(httpx2.Request('GET', '/'))
    return next(flow).headers['Authorization']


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
