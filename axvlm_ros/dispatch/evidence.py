"""An answer with all that is needed to ask it again: `axvlm_interfaces/Evidence`, without ROS."""

from dataclasses import dataclass

from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.dispatch.thresholds import Thresholds
from axvlm_ros.engine import Answer, Sighting


@dataclass(frozen=True)
class Evidence:
    answer: Answer
    """For a find, its text is the summary."""
    route: str
    """One of `settings.ROUTES`, 'watch' or 'find'."""
    scene: Scene | None = None
    """What the model was given: with `scene_reuse`, perhaps an earlier frame than the answer's.

    None for a failure. A subscriber's has only the last frame, as a JPEG or PNG file.
    """
    unsure: bool = False
    """No choice was made, or a watch lay between its thresholds."""
    frame_count: int = 1
    earlier_turns: int = 0
    age: float = 0.0
    """Seconds since the answer's frame was new."""

    yes_no: bool = False
    json_schema: str = ''
    locate: bool = False
    max_tokens: int = 0

    watch: str = ''
    watch_changed: bool = False
    on_above: float = 0.0
    off_below: float = 0.0

    things: tuple[str, ...] = ()
    sightings: tuple[Sighting, ...] = ()
    min_score: float = 0.0

    @property
    def has_thresholds(self) -> bool:
        return bool(self.watch and self.answer.probabilities)

    @property
    def decision(self) -> str:
        """The likeliest choice; for a watch, that of the nearer threshold, which may differ."""
        if not self.has_thresholds:
            return self.answer.text.strip()
        middle = Thresholds(self.on_above, self.off_below).middle
        return 'yes' if self.answer.probabilities[0] > middle else 'no'
