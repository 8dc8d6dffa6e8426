"""A check's `roi` for a node, whose Find request has none: it is shown only that part."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from axvlm_ros.dispatch import Settings
from axvlm_ros.dispatch.finding import Findings
from axvlm_ros.engine import Roi, Sighting
from axvlm_ros.errors import BadFrameError, BadRequestError
from axvlm_ros.frames.messages import image_message
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.bindings import CameraBinding
from axvlm_ros.replay.search.checks import FindExecutor, FindTask
from axvlm_ros.replay.search.recordings import frame_scene


def with_crops(executor: FindExecutor) -> FindExecutor:
    """It gets the crops as frames, and its boxes are moved back into the camera's own pixels."""

    def find(
        tasks: Sequence[FindTask], settings: Settings
    ) -> Generator[list[Findings], None, None]:
        shown = [_crop_task(task) if task.roi.width else task for task in tasks]
        with closing(executor(shown, settings)) as found:
            for task, replies in zip(tasks, found, strict=True):
                yield [
                    replace(each, sightings=tuple(_moved(s, task.roi) for s in each.sightings))
                    for each in replies
                ]

    return find


@dataclass
class _CropTask(FindTask):
    whole: FindTask = field(kw_only=True)

    def frame(self) -> BagFrame:
        frame = self.whole.frame()
        when = (frame.topic, frame.message_type, frame.time_ns, frame.seconds)
        try:
            scene = frame_scene(frame, self.whole.binding, self.whole.roi)
            [crop] = replace(scene, rotate=0).pictures()
        except (BadFrameError, BadRequestError) as error:
            return BagFrame(*when, b'', problem=str(error))
        return BagFrame(*when, b'', decoded=image_message(crop))


def _crop_task(task: FindTask) -> FindTask:
    # Blindness is judged on the whole frame, and a crop is plain RGB whatever the camera sends.
    topic, camera, rotate = task.binding.topic, task.binding.camera, task.binding.rotate
    binding = CameraBinding(topic, camera, rotate, detect_blind=False)
    return _CropTask(task.source, binding, task.number, None, waiting=task.waiting, whole=task)


def _moved(sighting: Sighting, roi: Roi) -> Sighting:
    box = sighting.roi
    x, y = box.x_offset + roi.x_offset, box.y_offset + roi.y_offset
    return replace(sighting, roi=replace(box, x_offset=x, y_offset=y))
