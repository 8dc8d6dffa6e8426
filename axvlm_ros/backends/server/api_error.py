"""A server's error responses, and the `VlmError` that each maps to."""

from typing import Any

from axvlm_ros.backends.server.address import KEY_VARIABLE, Address
from axvlm_ros.backends.transient import is_transient_status
from axvlm_ros.errors import (
    BadRequestError,
    BusyError,
    DeadlineError,
    ModelError,
    VlmError,
    spelled,
)


class ApiError(VlmError):
    """An HTTP error status, or an error object in a stream. Callers get `to_public_error()`."""

    def __init__(self, address: Address, status: int, body: Any, retry_after: float = -1) -> None:
        self.code = status
        self.retry_after = retry_after
        """The seconds that the server asks to be left alone for; negative if it did not say."""
        self.message = address.sanitise(_message(body))
        self._address = address
        super().__init__(status, self.message)

    def mentions(self, word: str) -> bool:
        return word in self.message.lower()

    def to_public_error(self) -> VlmError:
        kind, summary, remedy = _classify(self.code)
        cause = ': '.join(filter(None, (f'HTTP {self.code}' if self.code else '', self.message)))
        if self.retry_after > 0:
            remedy += f'; it asks for a pause of {self.retry_after:.0f} s'
        message = f'The server at {self._address} {summary} ({cause}). {remedy}.'
        return kind(message, transient=is_transient_status(self.code))


def _message(body: Any) -> Any:
    """The message in an error body, under whichever key this kind of server uses."""
    if isinstance(body, dict):
        for name in ('error', 'message', 'detail'):
            if body.get(name):
                message, field = _message(body[name]), body.get('param')
                return (
                    f'{field}: {message}' if field and str(field) not in str(message) else message
                )
    return body


def _classify(status: int) -> tuple[type[VlmError], str, str]:
    """The error class, what the server did, and the remedy."""
    match status:
        case 301 | 302 | 303 | 307 | 308:
            return ModelError, 'redirects', 'Redirects are not followed: give the final URL'
        case 400 | 413 | 422:
            remedy = 'Send less, or check that the served model takes pictures and these settings'
            return BadRequestError, 'refused the request', remedy
        case 401 | 403:
            return ModelError, 'refused access', f'Set {KEY_VARIABLE} to a key that it accepts'
        case 404 | 405:
            remedy = f'Check the URL and {spelled("server_model")}'
            return ModelError, 'has no such route or model', remedy
        case 408 | 504:
            remedy = f"Lower {spelled('max_tokens')}, or raise the server's limit"
            return DeadlineError, 'gave up waiting', remedy
        case 429 | 503 | 529:
            return BusyError, 'is busy', 'Ask again later'
    return ModelError, 'failed', "See the server's log"
