"""An answer with all that is needed to ask it again: `axvlm_interfaces/Evidence`, without ROS."""

from dataclasses import dataclass

from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.engine import Answer, Sighting


@dataclass(frozen=True)
class Evidence:
    answer: Answer
    """For a find, its text is the summary."""
    route: str
    """One of `settings.ROUTES`, 'watch' or 'find'."""
    scene: Scene | None = None
    """None for a failure. A subscriber's has only the last frame, as a JPEG or PNG file."""
    unsure: bool = False
    """No choice was made, or a watch lay between its thresholds."""
    frame_count: int = 1
    earlier_turns: int = 0

    yes_no: bool = False
    json_schema: str = ''
    locate: bool = False
    max_tokens: int = 0

    watch: str = ''
    watch_changed: bool = False

    things: tuple[str, ...] = ()
    sightings: tuple[Sighting, ...] = ()
    min_score: float = 0.0
