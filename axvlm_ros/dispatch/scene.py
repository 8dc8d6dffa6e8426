"""What a question is about: camera messages, and how the model is to see them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from axvlm_ros import frames
from axvlm_ros.engine import Header, Roi, Stamp
from axvlm_ros.errors import BadFrameError, BadRequestError
from axvlm_ros.frames import Rgb
from axvlm_ros.frames.blindness import blindness
from axvlm_ros.frames.messages import image_message


@dataclass(frozen=True)
class Scene:
    messages: Sequence[Any]
    """Image or CompressedImage, oldest first."""
    camera: str = ''
    rotate: int = 0
    roi: Roi = Roi()
    age: float = 0.0
    """Seconds since the last message was new."""
    detect_blind: bool = False
    """Whether a frame that shows nothing is refused. It is for cameras, not for given pictures."""

    @classmethod
    def of_picture(cls, picture: Rgb) -> 'Scene':
        """A picture that came from no camera."""
        return cls([image_message(picture)])

    @property
    def header(self) -> Header:
        header = self.messages[-1].header
        return Header(Stamp(int(header.stamp.sec), int(header.stamp.nanosec)), header.frame_id)

    def aged(self, seconds: float) -> 'Scene':
        """That much later. A clock that has jumped back makes it no younger."""
        return replace(self, age=self.age + max(seconds, 0.0))

    def pictures(self) -> list[Rgb]:
        """Decoded, cropped to `roi` and rotated upright."""
        crops = (self._crop(self._decode(message)) for message in self.messages)
        return [np.ascontiguousarray(np.rot90(crop, -self.rotate // 90)) for crop in crops]

    def to_camera(self, box: Roi, picture: Rgb) -> Roi:
        """A box in one of `pictures`, in the pixels that the camera published."""
        height, width = picture.shape[:2]
        for _ in range(self.rotate // 90):  # A quarter turn back each time.
            box = Roi(box.y_offset, width - box.x_offset - box.width, box.height, box.width)
            height, width = width, height
        origin = self.roi if self.roi.width else Roi()
        x, y = origin.x_offset + box.x_offset, origin.y_offset + box.y_offset
        return Roi(x, y, box.width, box.height)

    def _decode(self, message: Any) -> Rgb:
        picture = frames.decode(message)
        if self.detect_blind and (fault := blindness(message, picture)):
            name = self.camera or 'NAME'
            raise BadFrameError(
                f'The camera is blind: its frame is {fault}. Check the lens, the light and the '
                f'exposure. If such frames are meant, set camera.{name}.detect_blind to false.'
            )
        return picture

    def _crop(self, picture: Rgb) -> Rgb:
        roi = self.roi
        if not roi.width:
            return picture
        height, width = picture.shape[:2]
        if roi.x_offset >= width or roi.y_offset >= height:
            raise BadRequestError(
                f'roi starts at ({roi.x_offset}, {roi.y_offset}), outside the {width}x{height} '
                "frame. Give it in the camera's own pixels, before rotation."
            )
        return picture[roi.y_offset :, roi.x_offset :][: roi.height, : roi.width]
