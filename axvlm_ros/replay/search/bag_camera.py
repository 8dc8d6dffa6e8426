"""One of a bag's cameras, as a recording to search."""

from functools import partial

from axvlm_ros.dispatch import Scene, Settings
from axvlm_ros.replay.bag_sensors import BagSensors
from axvlm_ros.replay.bags.bag import Bag
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.bindings import CameraBinding, bind_camera
from axvlm_ros.replay.describing import sample_frames
from axvlm_ros.replay.search.recordings import Recording, Selection, SourceFrame


def bag_recording(bag: Bag, selection: Selection, settings: Settings) -> Recording:
    binding = bind_camera(bag, settings, selection.topic, selection.camera)
    sensors = BagSensors(bag, binding, settings, selection.depth_topic)
    topic, is_whole = binding.topic, selection.at is None
    if selection.at is None:
        numbers = sample_frames(bag, topic, selection.every, settings.max_frame_age).tolist()
    else:
        numbers = [bag.locate(topic, selection.at, settings.max_frame_age)]
    frames = (source_frame(frame, binding) for frame in bag.frames(topic, numbers))
    return Recording(frames, len(numbers), is_whole, sensors.placement, topic, bag.warnings)


def source_frame(frame: BagFrame, binding: CameraBinding) -> SourceFrame:
    return SourceFrame(frame.seconds, partial(_scene, frame, binding))


def _scene(frame: BagFrame, binding: CameraBinding) -> Scene:
    return binding.scene(frame.message())
