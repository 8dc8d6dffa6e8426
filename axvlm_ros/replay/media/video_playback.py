"""A video from start to end, as a player shows it. It uses OpenCV, so it needs no extra."""

import re
from collections.abc import Iterator
from pathlib import Path

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames import Rgb, as_rgb
from axvlm_ros.frames.pixels import check_size

_MAX_FAILED_READS = 1000
"""In a row. OpenCV tells damage from the file's end only by reading on."""


def play_video(path: Path) -> Iterator[tuple[float, float, Rgb]]:
    """Each frame's time, the time of one more at the usual rate, and its upright pixels."""
    import cv2

    if re.search('[\ud800-\udfff]', str(path.resolve())):  # OpenCV would crash.
        raise BadFrameError(f"The path of the video '{path}' is not UTF-8. Rename it.")
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    try:
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # Its default differs by release.
        sides = (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        check_size(*(max(1, int(capture.get(side))) for side in sides))
        period = 1 / rate if (rate := capture.get(cv2.CAP_PROP_FPS)) > 0 else 1 / 30
        first, seconds, failures = None, -period, 0
        while failures < _MAX_FAILED_READS:
            is_read, bgr = capture.read()
            failures = 0 if is_read else failures + 1
            if is_read:
                stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                first = stamp if first is None else first
                # An AVI's last frames have no times.
                seconds = stamp - first if stamp - first > seconds else seconds + period
                yield seconds, seconds + period, as_rgb(bgr[..., ::-1])
        if first is None:
            raise BadFrameError(f"The video '{path}' cannot be decoded. Convert it to H.264 MP4.")
    finally:
        capture.release()
