"""A program that may segfault: it decodes a 16UC3 frame with the cv_bridge in a given folder."""

import sys
from types import SimpleNamespace

from axvlm_ros import VlmError, frames

if __name__ == '__main__':
    sys.path.append(sys.argv[1])
    layout = {'width': 2, 'height': 2, 'step': 12, 'is_bigendian': 0}
    try:
        frames.decode(SimpleNamespace(encoding='16UC3', data=bytes(24), **layout))
    except VlmError as error:
        print(error)
