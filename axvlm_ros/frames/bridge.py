"""cv_bridge, where it works, as the fallback for encodings that we don't know."""

import importlib
import os
import subprocess
import sys
from functools import cache
from typing import Any

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.encodings import ENCODINGS
from axvlm_ros.frames.pictures import as_rgb
from axvlm_ros.frames.pixels import Rgb


def decode_with_bridge(message: Any) -> Rgb:
    try:
        if _bridge_crashes():
            raise ImportError('it crashes with this version of numpy')
        bridge = importlib.import_module('cv_bridge').CvBridge()
        return as_rgb(bridge.imgmsg_to_cv2(message, 'rgb8'))
    except Exception as error:
        raise BadFrameError(
            f'The encoding {message.encoding!r} is unknown, and cv_bridge could not help '
            f'({error}). Set the camera driver to one of: {", ".join(ENCODINGS)}.'
        ) from error


@cache
def _bridge_crashes() -> bool:
    """Probe in a subprocess: built for numpy 1, cv_bridge imports under 2 and then segfaults."""
    probe = subprocess.run(
        [sys.executable, '-m', 'axvlm_ros.frames.bridge_probe'],
        env=os.environ | {'PYTHONPATH': os.pathsep.join(sys.path)},
        capture_output=True,
        timeout=60,
        check=False,
    )
    return probe.returncode < 0
