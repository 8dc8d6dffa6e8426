"""One frame of a source, or one recorded message."""

from dataclasses import dataclass, field
from typing import Any

from axvlm_ros.errors import BadFrameError


@dataclass(frozen=True)
class BagFrame:
    """A message, and when it was recorded. It is self-contained, so it can go to a Dask worker."""

    topic: str
    message_type: str
    time_ns: int
    seconds: float
    """Since the source's start."""
    cdr: bytes = field(repr=False)
    """The message as it is serialised; empty with `decoded`."""
    damage: str = ''
    """Why it could not be read. One bad frame doesn't stop a run, so it is raised late."""
    serialization: str = 'cdr'
    decoded: Any = field(default=None, repr=False, compare=False)
    """The message, for pixels that came from a video or a picture."""
    problem: str = ''
    """Why a message that is whole gives no picture, as the error's text."""

    def message(self) -> Any:
        """Deserialised. A camera's is an Image or a CompressedImage, for `frames.decode`."""
        if self.problem:
            raise BadFrameError(self.problem)
        if self.decoded is not None:
            return self.decoded
        from axvlm_ros.replay.bags.deserializing import deserialize  # Only a bag needs its extra.

        try:
            if self.damage:
                raise ValueError(self.damage)
            return deserialize(self.cdr, self.message_type, self.serialization)
        except ValueError as error:
            raise BadFrameError(
                f'The message on {self.topic} at {self.seconds:.3f} s is damaged ({error}). '
                'Choose another time.'
            ) from error
