"""Who may use the console. It shows a camera and changes a robot, so no other web page may."""

import secrets
import socket
from dataclasses import dataclass
from ipaddress import ip_address

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

_HEADERS = {
    'Content-Security-Policy': (
        "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'; base-uri 'none'"
    ),
    'Cross-Origin-Resource-Policy': 'same-origin',
    'X-Content-Type-Options': 'nosniff',
    'Referrer-Policy': 'no-referrer',
    'Cache-Control': 'no-store',
}


def is_loopback(host: str) -> bool:
    return host == 'localhost' or (_is_address(host) and ip_address(host).is_loopback)


@dataclass(frozen=True)
class Access:
    host: str
    """The address that the console listens on."""
    token: str
    """Empty if none is needed."""

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._check_host(request)
        self._check_origin(request)
        if self.token:
            self._check_token(request)
        return await handler(request)

    def _check_host(self, request: web.Request) -> None:
        """Another site can point its own name at this address, and so become the same origin."""
        try:
            name = URL(f'http://{request.host}').host or ''
        except ValueError:
            name = ''
        own = socket.gethostname().lower()
        is_ours = _is_address(name) or name in (self.host.lower(), own, f'{own}.local')
        if not is_loopback(name) and (is_loopback(self.host) or not is_ours):
            raise web.HTTPForbidden(
                text='The console does not go by that name. Open the address that it printed, '
                'or start it with that name as --host.'
            )

    def _check_origin(self, request: web.Request) -> None:
        """Browsers let any page open a WebSocket to any host, and only say where it is from."""
        if request.headers.get('Origin') not in (None, f'http://{request.host}'):
            raise web.HTTPForbidden(text='The console serves only its own page.')

    def _check_token(self, request: web.Request) -> None:
        cookie = f'axvlm_console_{request.url.port}'  # A host's ports all share their cookies.
        if request.path == '/' and self._is_token(request.query.get('token', '')):
            redirect = web.HTTPSeeOther('/')  # So that the token leaves the address bar.
            redirect.set_cookie(cookie, self.token, httponly=True, samesite='Lax')
            raise redirect
        if not self._is_token(request.cookies.get(cookie, '')):
            raise web.HTTPUnauthorized(
                text='This console needs its token. Open the whole address that it printed.'
            )

    def _is_token(self, given: str) -> bool:
        return given.isascii() and secrets.compare_digest(given, self.token)


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
