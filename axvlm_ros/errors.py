"""An answer's status codes, the exception for each, and the wording of remedies."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from enum import IntEnum

# The user's command-line flags by keyword; None for a Python caller.
_flags: ContextVar[Mapping[str, str] | None] = ContextVar('flags', default=None)


class Status(IntEnum):
    """The values of `axvlm_interfaces/Answer.status`."""

    OK = 0
    NOT_READY = 1
    NO_FRAME = 2
    STALE_FRAME = 3
    BAD_FRAME = 4
    BAD_REQUEST = 5
    BUSY = 6
    TIMEOUT = 7
    CANCELED = 8
    MODEL_ERROR = 9


class VlmError(Exception):
    """The base of this package's errors. Its message names the cause and the remedy."""

    status = Status.MODEL_ERROR

    def __init__(self, *args: object, transient: bool = False) -> None:
        super().__init__(*args)
        self.transient = transient
        """Whether a server's or the hub's fault may pass by itself, so that a retry may work."""


class NotReadyError(VlmError):
    """The model is loading, or the node is not active."""

    status = Status.NOT_READY


class NoFrameError(VlmError):
    """The camera has sent no frame."""

    status = Status.NO_FRAME


class StaleFrameError(VlmError):
    """The camera's newest frame is too old to answer from."""

    status = Status.STALE_FRAME


class BadFrameError(VlmError):
    """The frame or picture cannot be decoded, or is unfit for a model."""

    status = Status.BAD_FRAME


class BadRequestError(VlmError):
    """The question, a setting or a file that the user wrote is invalid."""

    status = Status.BAD_REQUEST


class BusyError(VlmError):
    """The queue is full."""

    status = Status.BUSY


class DeadlineError(VlmError):
    """The answer did not come in time."""

    status = Status.TIMEOUT


class CanceledError(VlmError):
    """The work was canceled from outside."""

    status = Status.CANCELED


class ModelError(VlmError):
    """The model cannot be loaded, or failed while it ran."""


class MissingFileError(ModelError):
    """A model's folder lacks a file, as after a download that broke off."""


class NoBoxError(ModelError):
    """Asked where a thing is, the model wrote no box that can be used. It is otherwise sound."""


class NoAnswerError(ModelError):
    """A served model refused one question, or said nothing to it. It may well answer the next."""

    OPENING = 'No answer. '
    """How its message starts, since that and the status are all that an `Answer` keeps of it."""

    @classmethod
    def because(cls, reason: str) -> 'NoAnswerError':
        return cls(cls.OPENING + reason)


class MissingExtraError(VlmError):
    """An optional part of the package is not installed."""


def spelled(keyword: str) -> str:
    """A Python keyword as the user types it: `server_model`, `server.model` or a flag."""
    if (flags := _flags.get()) is None:
        return keyword
    return flags.get(keyword) or parameter_name(keyword)


def parameter_name(keyword: str) -> str:
    """`server_model` is the node's `server.model`."""
    return re.sub('^(cpu|npu|server|finder|recall)_', r'\1.', keyword)


@contextmanager
def parameter_spelling(**flags: str) -> Iterator[None]:
    """In this block and thread, `spelled` gives the node's parameters, or else these flags."""
    token = _flags.set({**(_flags.get() or {}), **flags})
    try:
        yield
    finally:
        _flags.reset(token)


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known name, with a leading space; '' if none is near."""
    nearest = get_close_matches(typed, list(known), n=1)
    return f" Did you mean '{nearest[0]}'?" if nearest else ''
