"""What the runtime tells the outside world."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from axvlm_ros.dispatch.evidence import Evidence
from axvlm_ros.dispatch.finding import Findings
from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.engine import Answer

if TYPE_CHECKING:
    from axvlm_ros.dispatch.health import Health
    from axvlm_ros.dispatch.watch import Reading


class Listener:
    """Hears everything that the robot says. Override the events that you need."""

    @property
    def wants_health(self) -> bool:
        """Whether anyone reads the health report, for which frames have to be decoded."""
        return False

    def on_answer(self, answer: Answer, scene: Scene | None) -> None:
        """Every answer, with the frames that it is about; `scene` is None for a failure."""

    def on_findings(self, findings: Findings, things: Sequence[str], scene: Scene) -> None:
        """Every successful find of `things`, with its frame."""

    def on_evidence(self, evidence: Evidence) -> None:
        """Every answer and successful find once more, with all that is needed to ask it again."""

    def on_description(self, text: str) -> None:
        """The whole text of a free-text answer or caption, or the summary of a find of anything."""

    def on_sentence(self, text: str) -> None:
        """The same text, a sentence at a time while it is generated."""

    def on_reading(self, watch: str, reading: 'Reading') -> None:
        """A watch's state and probability, about once a period."""

    def on_watches(self, names: Sequence[str]) -> None:
        """The names of the watches, after a change of settings and before a new one's reading."""

    def on_ready(self, ready: bool) -> None:
        """Whether the model is loaded and the runtime active: at first, and on each change."""

    def on_health(self, report: Mapping[str, 'Health']) -> None:
        """The health of each part by its name, such as 'camera front', once a second."""


class Requester:
    """Hears the reply to one request. By default, the reply is ignored."""

    wants_pieces = False

    def __init__(self, route: str = 'ask') -> None:
        self.route = route
        """How the request came: one of `settings.ROUTES`."""

    def on_piece(self, piece: str) -> None:
        """The next piece of the answer's text, while it is generated."""

    def on_answer(self, answer: Answer) -> None:
        """Called exactly once for each query, perhaps before `Runtime.ask` has returned."""
