"""Optional dependencies, imported when they are first needed."""

from collections.abc import Iterator
from contextlib import contextmanager

from axvlm_ros.errors import MissingExtraError


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Turn a failed import in the block into the command that installs `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs the Python package '{error.name}'. "
            f'In the axvlm_ros folder, run: pip install ".[{extra}]"'
        ) from error
