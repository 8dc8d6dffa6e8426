"""How CameraInfo, depth and transforms reach the runtime's `Sensors`."""

from collections.abc import Mapping


class Feeds:
    """The node's `SensorSubscribers` is one. This one has nothing to subscribe to or wait for."""

    def request(self, camera: str) -> None:
        """A find has come for that camera: subscribe to what places it."""

    def poll(self) -> None:
        """Hand `Sensors` the messages that have arrived."""

    def expected(self, camera: str) -> Mapping[str, float]:
        """Which keys of `Placement.missing` are published, each with the steady time since when."""
        return {}

    def advice(self, camera: str) -> Mapping[str, str]:
        """By key of `Placement.missing`, why its messages cannot arrive."""
        return {}
