"""`scene_reuse`: while a scene is unchanged, the model is given the pixels that it has encoded.

The model's caches are keyed on exact pixels, which a real camera never sends twice.
"""

from collections import defaultdict
from dataclasses import dataclass

from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.engine import Roi
from axvlm_ros.frames import Rgb
from axvlm_ros.frames.change import Signature, is_unchanged
from axvlm_ros.frames.video import VideoFrame, held_bytes

# For each camera, so that none evicts another's. Its last reference is kept whatever its size.
MAX_REFERENCES = 4
MAX_BYTES = 32_000_000


@dataclass(frozen=True, eq=False)
class Reference:
    """A frame that the model is given, in place of later ones that show the same."""

    scene: Scene
    picture: Rgb
    signature: Signature
    time: float
    """Robot time at which it was the newest frame."""

    @property
    def nbytes(self) -> int:
        return held_bytes(self.scene.messages) + self.picture.nbytes + self.signature.nbytes

    @classmethod
    def of(cls, scene: Scene, time: float) -> 'Reference':
        """Decode a scene of one frame. Raise if that is bad or blind."""
        [picture] = scene.pictures()
        signature = Signature.of(picture, is_video=isinstance(scene.messages[-1], VideoFrame))
        return cls(scene, picture, signature, time)


class SceneCache:
    """A reference for each camera, region and rotation. Only the model's worker may call it.

    To empty it, the runtime makes a new one; a job under way then fills the old.
    """

    def __init__(self) -> None:
        self._by_camera: dict[str, dict[tuple[Roi, int], Reference]] = defaultdict(dict)

    def reference_for(self, newest: Reference, max_age: float) -> Reference:
        """The kept reference, if it is young enough and unchanged. Else `newest` takes its place.

        Frames are compared with the reference and never with each other, so slow drift adds up.
        """
        kept = self._by_camera[newest.scene.camera]
        for key in [key for key, each in kept.items() if not newest.time - each.time < max_age]:
            del kept[key]
        if not max_age:
            return newest
        view = newest.scene.roi, newest.scene.rotate
        reference = kept.pop(view, None)
        if not (reference and is_unchanged(reference.signature, newest.signature)):
            reference = newest
        kept[view] = reference  # The least recently used comes first.
        while len(kept) > MAX_REFERENCES or (
            len(kept) > 1 and sum(each.nbytes for each in kept.values()) > MAX_BYTES
        ):
            del kept[next(iter(kept))]
        return reference
