"""A `Rig` whose robot drives along x at 1 m/s, with a red square 2 m ahead of its camera."""

import numpy as np

from axvlm_ros.dispatch.feeds import Feeds
from test.dispatch.fakes import Rig, message_of
from test.geometry.messages import BODY_TO_OPTICAL, camera_info, depth_image, header, transform
from test.pictures import RED, square

DEPTH = {'camera.front.depth_topic': 'depth'}
PARTS = ('info', 'depth', 'position', 'viewpoint')


class FakeFeeds(Feeds):
    def __init__(self):
        self.published, self.problems = {}, {}

    def expected(self, camera):
        return self.published

    def advice(self, camera):
        return self.problems


class RgbdRig(Rig):
    """Depth and TF come `lag` seconds after their frame, unless they are left out of `sends`."""

    def __init__(self, parameters=DEPTH, lag=0.0, sends=('info', 'depth', 'tf')):
        super().__init__(parameters)
        self.lag, self.sends = lag, set(sends)
        self.runtime.feeds = self.feeds = FakeFeeds()
        self.feeds.published = dict.fromkeys(PARTS, -100.0)
        mount = transform('base_link', 'optical', orientation=BODY_TO_OPTICAL)
        self.runtime.sensors.transforms.add(mount, static=True)

    def drive_for(self, seconds, *, frames=True, busy=False):
        for _ in range(round(10 * seconds)):
            if frames:
                self.runtime.receive('front', message_of(square(RED), header(self.now, 'optical')))
            self._send_sensors(self.now - self.lag)
            self.run_for(0.1, busy=busy)

    def _send_sensors(self, stamp):
        sensors = self.runtime.sensors
        if 'info' in self.sends:
            sensors.add_info('front', camera_info(64, 48, 50.0))
        if 'depth' in self.sends:
            metres = np.where(square(RED)[..., 1] < 255, 2.0, 5.0)
            self.runtime.receive_depth('front', depth_image(metres, stamp, 'optical'))
        if 'tf' in self.sends:
            sensors.transforms.add(transform('map', 'base_link', stamp, (stamp - 100, 0, 0)))


def seconds_of(sighting):
    return sighting.header.stamp.sec + sighting.header.stamp.nanosec / 1e9
