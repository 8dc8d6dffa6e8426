"""Which network faults may pass by themselves, for servers and the hub alike."""

import ssl
from collections.abc import Iterator

_BROKEN_TLS_CONNECTION = (ssl.SSLEOFError, ssl.SSLSyscallError, ssl.SSLZeroReturnError)


def is_transient_status(http_status: int) -> bool:
    return http_status in (408, 429) or 500 <= http_status < 600


def is_tls_refusal(error: BaseException) -> bool:
    """Whether a certificate was refused or the peer speaks no TLS, which no retry will change."""
    return any(
        isinstance(cause, ssl.SSLError) and not isinstance(cause, _BROKEN_TLS_CONNECTION)
        for cause in causes(error)
    )


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and then each that led to it."""
    seen = []
    while error is not None and error not in seen:
        yield error
        seen.append(error)
        error = error.__cause__ or error.__context__
