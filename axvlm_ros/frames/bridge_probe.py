"""A program that calls cv_bridge's native code once, and segfaults if that code is unusable."""

import numpy as np

if __name__ == '__main__':
    from cv_bridge.boost.cv_bridge_boost import cvtColor2

    cvtColor2(np.zeros((2, 2, 3), np.uint8), 'bgr8', 'rgb8')
