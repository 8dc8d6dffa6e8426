"""Where everything that the robot says goes."""

from typing import Protocol

from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.engine import Answer


class Outlet(Protocol):
    def answer(self, answer: Answer, scene: Scene | None) -> None:
        """Every answer; `scene` is None where no frame was looked at."""

    def description(self, text: str) -> None: ...

    def sentence(self, text: str) -> None: ...

    def watch(self, name: str, state: bool | None, probability: float) -> None:
        """A watch's reading: None and NaN when it cannot see."""
