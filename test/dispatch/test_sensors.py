import math
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore

from axvlm_ros.dispatch.sensors import Sensors, info_topic_of
from axvlm_ros.dispatch.settings import CameraSettings, Settings
from axvlm_ros.engine import Roi
from axvlm_ros.engine.sighting import Sighting
from axvlm_ros.frames.history import Frame
from test.geometry.messages import BODY_TO_OPTICAL, camera_info, depth_image, header, transform

AHEAD = Sighting('box', 1, Roi(22, 14, 21, 21))
LEFT_TURN = (0, 0, math.sqrt(0.5), math.sqrt(0.5))


class Robot(Sensors):
    """It faces along the map's y and slides along x at 1 m/s, with a camera 1 m up."""

    def __init__(self, tf=True, **camera):
        super().__init__()
        own = CameraSettings(**{'topic': '/cam/image_raw', 'depth_topic': '/depth'} | camera)
        self.settings = Settings(cameras=('front',), camera={'front': own})
        self.add_info('front', camera_info(65, 49, 50))
        if tf:
            self.mount('optical')
            self.transforms.add(transform('map', 'odom', 0, (100, 0, 0)), static=True)
            for time in (9, 11):
                self.transforms.add(transform('odom', 'base_link', time, (time, 0, 0), LEFT_TURN))

    def mount(self, frame_id, left=0.0):
        self.transforms.add(
            transform('base_link', frame_id, 0, (0, left, 1), BODY_TO_OPTICAL), True
        )

    def sense(self, metres, stamp=10.0, arrived=50.0, frame_id='optical'):
        self.add_depth('front', depth_image(np.full((49, 65), metres), stamp, frame_id), arrived)

    def snapshot(self, stamp=10.0, arrived=50.0, frame_id='optical', **options):
        frame = Frame(SimpleNamespace(header=header(stamp, frame_id)), arrived)
        return self.placement('front', frame, self.settings, **options)

    def see(self, *arguments, **options):
        placement = self.snapshot(*arguments, **options)
        return placement.place([AHEAD], (65, 49))[0][0], placement.missing


def where(sighting):
    return pytest.approx(tuple(vars(sighting.position).values()), abs=1e-6)


def test_a_thing_is_placed_by_the_pose_at_the_frames_own_stamp():
    robot = Robot()
    robot.sense(2, stamp=10.25)
    box, missing = robot.see(10.25)
    assert (where(box), missing) == (('map', 110.25, 2, 1), {})
    assert (box.seen, box.bearing, box.distance) == (50, 0, 2)
    assert box.viewpoint.position == pytest.approx((110.25, 0, 0))
    assert box.viewpoint.orientation == pytest.approx(LEFT_TURN)
    box, _ = robot.see(10.25, target_frame='/odom')
    assert (where(box), box.viewpoint.frame_id) == (('odom', 10.25, 2, 1), 'odom')


def test_a_snapshot_of_a_bags_messages_pickles_and_outlives_the_sensors():
    robot, image = Robot(), get_typestore(Stores.ROS2_HUMBLE).types['sensor_msgs/msg/Image']
    fields = vars(depth_image(np.full((49, 65), 2), 10))
    robot.add_depth('front', image(**fields | {'data': np.frombuffer(fields['data'], np.uint8)}))
    placement = robot.snapshot()
    robot.forget()
    (box,), _ = pickle.loads(pickle.dumps(placement)).place([AHEAD], (65, 49))
    assert where(box) == ('map', 110, 2, 1)


@pytest.mark.parametrize(
    ('tf', 'stamp', 'reason'),
    [
        (False, 10, 'Nothing has come on /tf'),
        (True, 11.004, '0.004 s after'),
        (True, 0, 'stamp is 0'),
    ],
)
def test_with_no_transform_the_position_stays_in_the_cameras_frame(tf, stamp, reason):
    robot = Robot(tf)
    robot.sense(2, stamp)
    box, missing = robot.see(stamp)
    assert (where(box), box.viewpoint) == (('optical', 0, 0, 2), None)
    assert list(missing) == ['position', 'viewpoint']
    assert reason in missing['position']


def test_a_frame_without_a_stamp_is_placed_by_static_transforms():
    robot = Robot()
    robot.sense(2, stamp=0)
    assert where(robot.see(0, target_frame='base_link')[0]) == ('base_link', 2, 0, 1)


def test_an_image_without_a_frame_id_takes_that_of_camera_info():
    robot = Robot()
    robot.sense(2)
    box, missing = robot.see(frame_id='')
    assert (box.distance, box.position) == (2, None)
    assert 'no frame_id' in missing['position']
    robot.add_info('front', camera_info(65, 49, 50, header=header(0, '/optical')))
    assert where(robot.see(frame_id='')[0]) == ('map', 110, 2, 1)


def test_a_body_frame_gives_no_position_rather_than_a_wrong_one():
    robot = Robot()
    robot.sense(2, frame_id='base_link')
    box, missing = robot.see(frame_id='base_link')
    assert (box.distance, box.position, list(missing)) == (2, None, ['position'])
    assert 'has x forward, and an image needs z forward' in missing['position']


@pytest.mark.parametrize(
    ('depths', 'stamp', 'expected'),
    [
        ([(9.96, 50), (9.99, 50.3), (10.03, 50)], 10, 2),  # By stamp, however late it came.
        ([(10.01, 50), (9.97, 50)], 10, 1),
        ([(9.9, 50), (10.08, 50)], 10, 'stamped 0.080 s from the frame'),
        ([(0, 49.9), (0, 50.02), (0, 50.1)], 0, 2),  # By arrival, where stamps tell nothing.
        ([(0, 49.9), (0, 50.02)], 10, 2),
        ([(7, 50.02), (7.1, 50.1)], 0, 1),
        ([(10, 49.9), (10, 50.02), (10, 50.1)], 10, 2),
        ([(0, 49.5)], 0, 'arrived 0.500 s from the frame'),
        ([(10, 49.4), (10, 49.5)], 10, 'arrived 0.500 s from the frame'),
        ([(10, 20)], 10, 'arrived 30.000 s from the frame'),
        ([(0, math.nan)], 0, 'Stamps are zero or frozen'),
        ([], 10, 'No depth has come on /depth'),
    ],
)
def test_only_depth_that_was_taken_with_the_frame_is_used(depths, stamp, expected):
    robot = Robot()
    for metres, (depth_stamp, arrived) in enumerate(depths, 1):
        robot.sense(metres, depth_stamp, arrived)
    box, missing = robot.see(stamp)
    if isinstance(expected, str):
        assert math.isnan(box.distance)
        assert expected in missing['depth']
    else:
        assert box.distance == expected


def test_old_depth_makes_room_for_new():
    robot, message = Robot(), depth_image(np.full((1500, 2000), 2))
    for stamp in (9, 9.5, 10):
        robot.add_depth('front', SimpleNamespace(**vars(message) | {'header': header(stamp)}))
    assert ['depth' in robot.snapshot(stamp).missing for stamp in (9, 9.5, 10)] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ('frame_id', 'topic', 'used'),
    [
        ('', '/depth', True),
        ('not_in_tf', '/depth', True),
        ('alias', '/depth', True),
        ('infrared', '/depth/image_rect_raw', False),
        ('infrared', '/unaligned/depth', False),
        ('infrared', '/aligned_depth_to_color/image_raw', True),
        ('infrared', '/depth_registered/image', True),
    ],
)
def test_depth_is_refused_only_where_tf_shows_another_lens(frame_id, topic, used):
    robot = Robot(depth_topic=topic)
    robot.mount('alias')
    robot.mount('infrared', left=0.015)
    robot.sense(2, frame_id=frame_id)
    box, missing = robot.see()
    assert (box.distance == 2) == used
    assert used or "from 'infrared', 15 mm from 'optical'" in missing['depth']


@pytest.mark.parametrize(
    ('topic', 'focal'),
    [
        ('', 50),
        ('/direct/rectangle', 50),
        ('/cam/image_rect', 100),
        ('/cam/image_rect_color/compressed', 100),
        ('/zed/rgb/color/rect/image', 100),
    ],
)
def test_the_topics_name_tells_a_rectified_image(topic, focal):
    robot = Robot()
    robot.add_info('front', camera_info(65, 49, 50, p=camera_info(65, 49, 100).p))
    (box,), _ = robot.snapshot(topic=topic).place([Sighting('box', 1, Roi(7, 20, 11, 9))], (65, 49))
    assert box.bearing == pytest.approx(math.atan(20 / focal))


@pytest.mark.parametrize(('info_topic', 'used'), [('', False), ('/mine', True)])
def test_another_frames_camera_info_is_used_only_if_it_was_asked_for(info_topic, used):
    robot = Robot(info_topic=info_topic)
    robot.add_info('front', camera_info(65, 49, 50, header=header(0, 'rear')))
    box, missing = robot.see()
    assert (box.bearing == 0) == used
    assert used or "is of 'rear'" in missing['info']


def test_a_camera_that_the_settings_lack_is_told_all_that_it_misses():
    frame = Frame(SimpleNamespace(header=header(1, 'lens')), 5.0, delay=0.5)
    placement = Sensors().placement('side', frame, Settings(), topic='/side/image/compressed')
    assert (placement.seen, list(placement.missing)) == (
        4.5,
        ['info', 'depth', 'position', 'viewpoint'],
    )
    assert 'on /side/camera_info' in placement.missing['info']
    assert 'Set camera.side.depth_topic' in placement.missing['depth']


def test_a_jump_in_time_keeps_only_what_has_no_time():
    robot = Robot()
    robot.sense(2)
    robot.forget()
    assert list(robot.snapshot().missing) == ['depth', 'position', 'viewpoint']
    assert list(robot.snapshot(target_frame='base_link').missing) == ['depth']


def test_what_is_no_longer_subscribed_to_can_be_dropped():
    robot = Robot()
    robot.sense(2)
    robot.drop_info('front')
    robot.drop_transforms()
    assert list(robot.snapshot(target_frame='base_link').missing) == ['info', 'position']


@pytest.mark.parametrize(
    ('image', 'info'),
    [
        ('/cam/image_raw', '/cam/camera_info'),
        ('/cam/image_raw/compressed', '/cam/camera_info'),
        ('/image', '/camera_info'),
        ('image', 'camera_info'),
    ],
)
def test_camera_info_lies_beside_the_image(image, info):
    assert info_topic_of(image) == info
