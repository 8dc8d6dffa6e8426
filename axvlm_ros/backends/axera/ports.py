"""A loaded graph's buffers and the C calls on them, which axengine's public API does not offer.

Everything that uses axengine's private names is a `Ports`, and what uses a `Ports` expects
`UNEXPECTED_BINDINGS`.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from axvlm_ros.backends.axera.files import Array
from axvlm_ros.errors import ModelError

UNEXPECTED_BINDINGS = (AttributeError, ImportError, LookupError, TypeError)


class Buffer(NamedTuple):
    address: int
    """On the device."""
    size: int
    mapped: Any = None
    """A `char *` to the same memory, where the host has one."""


class Ports(ABC):
    inputs: list[Buffer]
    """The graph's own buffers in the order of its tensors, whatever has been bound since."""
    outputs: list[Buffer]

    @abstractmethod
    def __init__(self, session: Any) -> None:
        """`session` is a provider's own, even one whose constructor failed half way."""

    @staticmethod
    @abstractmethod
    def start(device: int) -> None:
        """Start the driver, or raise RuntimeError if there is no such device."""

    @abstractmethod
    def enter(self) -> None:
        """Let the calling thread use the device."""

    @abstractmethod
    def bind(self, index: int, buffer: Buffer) -> None:
        """Make an input read from `buffer`."""

    @abstractmethod
    def write(self, buffer: Buffer, array: Array) -> None:
        """Put a C-contiguous array at the buffer's start."""

    @abstractmethod
    def read(self, buffer: Buffer, array: Array) -> None:
        """Fill a C-contiguous array from the buffer's start."""

    @abstractmethod
    def copy(self, target: Buffer, to: int, source: Buffer, at: int, size: int) -> None:
        """Copy `size` bytes from offset `at` of a graph's output to offset `to` of an input."""

    @abstractmethod
    def execute(self, group: int) -> None:
        """Run a shape group on what the buffers hold."""

    @abstractmethod
    def free(self) -> None:
        """Free the graph's own buffers, then unload it."""


def check(status: int, call: str) -> None:
    if status:
        raise ModelError(
            f'The NPU driver refused {call} (0x{status & 0xFFFFFFFF:08x}). '
            'If it goes on, restart the node and run `axvlm doctor --model`.'
        )
