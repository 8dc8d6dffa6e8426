"""`vlm_node` with a finder that has no model. It unsubscribes after $RELEASE_AFTER seconds."""

import os
import sys

from axvlm_ros.dispatch import model_slot
from axvlm_ros.loading import load
from axvlm_ros.ros import main, sensors
from test.finder.fakes import ColourFinder


def _load(*arguments, **options):
    vlm = load(*arguments, **options)
    vlm.finder = ColourFinder()
    return vlm


if __name__ == '__main__':
    model_slot.load = _load
    sensors.RELEASE_AFTER = float(os.environ.get('RELEASE_AFTER', sensors.RELEASE_AFTER))
    if os.environ.get('WITHOUT_TF2_MSGS'):
        sys.modules['tf2_msgs'] = None
    sys.exit(main.main())
