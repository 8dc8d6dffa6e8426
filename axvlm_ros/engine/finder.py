"""The interface of the model that finds things by name, beside whichever VLM is loaded."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

from axvlm_ros.engine.arrays import Floats
from axvlm_ros.engine.cancel import Cancel
from axvlm_ros.engine.request import check_text
from axvlm_ros.engine.sighting import Sighting
from axvlm_ros.engine.things import check_name
from axvlm_ros.errors import BadRequestError
from axvlm_ros.frames import Rgb

MAX_THINGS = 64
MAX_THING_LENGTH = 200


class Finder(ABC):
    """Any thread may call it. A method loads the model if it is the first to need it."""

    @abstractmethod
    def find(
        self, picture: Rgb, things: Sequence[str], min_score: float, cancel: Cancel
    ) -> list[Sighting]:
        """Best first. Several of a kind are separate sightings."""

    @abstractmethod
    def embed_picture(self, picture: Rgb, cancel: Cancel) -> Floats:
        """A unit vector for the whole picture."""

    @abstractmethod
    def embed_text(self, thing: str, cancel: Cancel) -> Floats:
        """A unit vector whose cosines rank pictures by how much they show the thing."""

    @abstractmethod
    def vector_space(self, cancel: Cancel) -> str:
        """Names the weights behind those vectors. Vectors of two spaces must never be compared."""

    @abstractmethod
    def status(self) -> str:
        """A sentence, or '' before the first use. It never waits, and raises a load's error."""

    @abstractmethod
    def close(self) -> None:
        """Stop a load, and free the model. Closing twice is harmless."""


def check_things(things: Sequence[str]) -> None:
    if isinstance(things, str) or not isinstance(things, Collection):
        raise BadRequestError(f"Give a list of things, such as ['cup'], not {things!r:.80}.")
    if len(things) > MAX_THINGS:
        raise BadRequestError(f'There are {len(things):,} things; give {MAX_THINGS} at most.')
    for thing in things:
        check_text("A thing's name", thing, MAX_THING_LENGTH)
        check_name(thing)
