"""From a scene and the names of things to placed sightings: what a find runs on the worker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from axvlm_ros.dispatch.placement import Placement
from axvlm_ros.dispatch.query import check_timeout
from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.dispatch.settings import Settings
from axvlm_ros.dispatch.summary import summarise
from axvlm_ros.engine import Cancel, Sighting, Vlm
from axvlm_ros.engine.finder import check_things
from axvlm_ros.errors import Status, VlmError, parameter_spelling
from axvlm_ros.frames import Rgb
from axvlm_ros.frames.messages import size_of


@dataclass(frozen=True)
class FindQuery:
    """The request of `axvlm_interfaces/Find`, without ROS."""

    things: Sequence[str] = ()
    camera: str = ''
    target_frame: str = ''
    timeout: float = 0.0

    def check(self) -> None:
        check_things(self.things)
        check_timeout(self.timeout)


@dataclass(frozen=True)
class Findings:
    """The response of `axvlm_interfaces/Find` and of `Recall`, without ROS."""

    status: Status = Status.OK
    error: str = ''
    summary: str = ''
    sightings: tuple[Sighting, ...] = ()
    problems: tuple[str, ...] = ()
    """Why a bearing, a distance, a position or a viewpoint is unknown."""

    @classmethod
    def failed(cls, error: VlmError) -> 'Findings':
        return cls(error.status, str(error))

    @property
    def ok(self) -> bool:
        return self.status is Status.OK


def find_question(things: Sequence[str]) -> str:
    """What stands for a find where a question is shown."""
    return f'Find: {", ".join(things) or "anything"}'


@parameter_spelling()
def find_all(
    vlm: Vlm,
    scene: Scene,
    placement: Placement,
    things: Sequence[str],
    settings: Settings,
    cancel: Cancel,
) -> Findings:
    """With no `things`, the model names what it sees."""
    [picture] = scene.pictures()
    sightings = vlm.find(picture, things, min_score=settings.finder_min_score, cancel=cancel)
    return placed(sightings, things, scene, picture, placement)


def placed(
    sightings: Sequence[Sighting],
    things: Sequence[str],
    scene: Scene,
    picture: Rgb,
    placement: Placement,
) -> Findings:
    """From the finder's sightings in `picture`, which is the scene's own, cropped and upright."""
    across = [(each.roi.x_offset + each.roi.width / 2) / picture.shape[1] for each in sightings]
    in_camera = [
        replace(
            each,
            roi=scene.to_camera(each.roi, picture),
            core=scene.to_camera(each.core, picture),
            header=scene.header,
            camera=scene.camera,
        )
        for each in sightings
    ]
    in_space, problems = placement.place(in_camera, size_of(scene.messages[-1]))
    summary = summarise(in_space, across, things)
    return Findings(summary=summary, sightings=tuple(in_space), problems=tuple(problems))
