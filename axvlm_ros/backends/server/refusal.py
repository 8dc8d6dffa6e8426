"""What a server's refusal means to the caller."""

from typing import Any

from axvlm_ros.backends.server.address import KEY_VARIABLE, Address
from axvlm_ros.errors import BadRequestError, BusyError, DeadlineError, ModelError, VlmError


class RefusalError(VlmError):
    """An error status, or an error object in a stream. It leaves this package as `explained`."""

    def __init__(self, address: Address, status: int, body: Any) -> None:
        self.code = status
        self.words = address.quoted(_message(body))
        self._address = address
        super().__init__(status, self.words)

    def mentions(self, word: str) -> bool:
        return word in self.words.lower()

    def explained(self) -> VlmError:
        kind, verdict, remedy = _meaning(self.code)
        cause = ': '.join(filter(None, (f'HTTP {self.code}' if self.code else '', self.words)))
        return kind(f'The server at {self._address} {verdict} ({cause}). {remedy}.')


def _message(body: Any) -> Any:
    """The words in an error body, under whichever name this kind of server gives them."""
    if isinstance(body, dict):
        for name in ('error', 'message', 'detail'):
            if body.get(name):
                return _message(body[name])
    return body


def _meaning(status: int) -> tuple[type[VlmError], str, str]:
    match status:
        case 301 | 302 | 303 | 307 | 308:
            return ModelError, 'redirects', 'Redirects are not followed: give the final URL'
        case 400 | 413 | 422:
            remedy = 'Send less, or check that the served model takes pictures and these settings'
            return BadRequestError, 'refused the request', remedy
        case 401 | 403:
            return ModelError, 'refused access', f'Set {KEY_VARIABLE} to a key that it accepts'
        case 404 | 405:
            return ModelError, 'has no such route or model', 'Check the URL and server_model'
        case 408 | 504:
            return DeadlineError, 'gave up waiting', "Lower max_tokens, or raise the server's limit"
        case 429 | 503:
            return BusyError, 'is busy', 'Ask again later'
    return ModelError, 'failed', "See the server's log"
