"""The console's socket, its token, and the address to open."""

import errno
import os
import re
import secrets
import socket

from axvlm_ros.console.access import Access, is_loopback
from axvlm_ros.errors import BadRequestError

TOKEN_VARIABLE = 'AXVLM_CONSOLE_TOKEN'
_TOKEN = re.compile(r'[\w-]{16,200}', re.ASCII)
_EVERY_ADDRESS = ('0.0.0.0', '::')


def access_for(host: str) -> Access:
    """Beyond this host's loopback, there is always a token."""
    if not host:
        raise BadRequestError('--host is empty. Give an address, such as 127.0.0.1.')
    token = os.environ.get(TOKEN_VARIABLE, '')
    if token and not _TOKEN.fullmatch(token):
        raise BadRequestError(
            f'{TOKEN_VARIABLE} must be 16 to 200 letters, digits, - and _. '
            'Unset it for a random one.'
        )
    return Access(host, token or ('' if is_loopback(host) else secrets.token_urlsafe(16)))


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ':' in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError, ValueError) as error:
        is_port = getattr(error, 'errno', None) in (errno.EADDRINUSE, errno.EACCES)
        remedy = 'another --port, or 0 for any' if is_port else "one of this host's as --host"
        raise BadRequestError(
            f'The console cannot listen on the address {host[:80]}, port {port}: {error}. '
            f'Give {remedy}.'
        ) from error


def address_of(listener: socket.socket, access: Access) -> str:
    host = socket.gethostname() if access.host in _EVERY_ADDRESS else access.host
    address = f'http://{f"[{host}]" if ":" in host else host}:{listener.getsockname()[1]}/'
    return f'{address}?token={access.token}' if access.token else address
