"""The node, and everything else that needs rclpy."""

from importlib import import_module

from axvlm_ros.errors import MissingExtraError
from axvlm_ros.extras import require_base

_BUILD_INTERFACES = (
    'In the workspace, source axvlm_env.bash, which src/axvlm_ros/tools/setup.sh writes; by hand, '
    'run colcon build --base-paths src src/axvlm_ros/interfaces, then source install/setup.bash. '
    'With ROS 2 from wheels, run this in the axvlm_ros folder: pip install ./interfaces'
)


def require_ros() -> None:
    """Raise, with the remedy, unless pip's packages, ROS and today's interfaces are there."""
    require_base()
    for module, remedy in (
        (
            'rclpy',
            'Source ROS 2 (source /opt/ros/$ROS_DISTRO/setup.bash). On x86-64 Linux with no ROS, '
            'run this in the axvlm_ros folder: pip install ./interfaces ".[ros]"',
        ),
        ('axvlm_interfaces.msg', _BUILD_INTERFACES),
        (
            'visualization_msgs.msg',
            'Install ros-$ROS_DISTRO-visualization-msgs. With ROS 2 from wheels, run this in the '
            'axvlm_ros folder: pip install ./interfaces ".[ros]"',
        ),
    ):
        try:
            import_module(module)
        except ImportError as error:
            package = module.partition('.')[0]
            raise MissingExtraError(f'{package} does not import ({error}). {remedy}') from error
    if not hasattr(import_module('axvlm_interfaces.msg'), 'Evidence'):
        raise MissingExtraError(
            'axvlm_interfaces is older than axvlm_ros: it lacks the newer types, such as Evidence. '
            f'Build it again. {_BUILD_INTERFACES}'
        )
