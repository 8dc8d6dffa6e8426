import pytest
from std_msgs.msg import String

from axvlm_ros.errors import VlmError
from test.pictures import RED, plain
from test.ros.colour_server import description_of
from test.ros.robot import start_robot


def test_overrides_reach_publishers_and_subscriptions_and_one_that_fits_nothing_warns(server):
    overrides = {
        'qos_overrides./vlm/description.publisher.durability': 'transient_local',
        'qos_overrides./vlm/ready.publisher.reliability': 'reliable',
        'qos_overrides./vlm/question.subscription.reliability': 'best_effort',
        'qos_overrides./image.subscription.reliability': 'best_effort',
        'qos_overrides./image.subscription.depth': 1,
        'qos_overrides./imag.subscription.depth': 1,
    }
    with start_robot({'model': server.url, **overrides}) as robot:
        camera = robot.camera().show(plain(RED))
        assert robot.ask().ok
        assert robot.latched(String, 'description') == description_of('red')
        assert camera.subscriptions() == ['BEST_EFFORT']
        [question] = robot.node.get_subscriptions_info_by_topic('/vlm/question')
        assert question.qos_profile.reliability.name == 'BEST_EFFORT'
        assert robot.log.count('is ignored') == 1
        assert "'qos_overrides./imag.subscription.depth' is ignored" in robot.log


def test_a_bad_override_is_refused_at_start():
    overrides = {'qos_overrides./image.subscription.reliability': 'sometimes'}
    with pytest.raises(VlmError, match='ended with status 2'), start_robot(overrides):
        pass
