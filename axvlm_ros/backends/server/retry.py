"""How long to wait before a busy server is asked again."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from time import time

from axvlm_ros.engine import Cancel

RETRIED_STATUSES = (429, 502, 503, 529)
BACKOFF = (0.5, 1.0, 2.0)
"""The seconds before each retry, where the server names none."""
MAX_PAUSE = 60.0


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds of Retry-After, which is a number or a date; negative if it is neither."""
    value = headers.get('Retry-After', '')
    with suppress(ValueError):
        return float(value) if float(value) >= 0 else -1
    with suppress(ValueError, OverflowError):
        if until := parsedate_tz(value):
            now = parsedate_tz(headers.get('Date', ''))  # A robot's own clock may be far off.
            return max(mktime_tz(until) - (mktime_tz(now) if now else time()), 0)
    return -1


def pause(seconds: float, cancel: Cancel) -> None:
    woken = threading.Event()
    with cancel.interrupting(woken.set):
        woken.wait(seconds)
    cancel.check()
