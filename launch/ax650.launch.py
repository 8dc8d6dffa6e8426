"""The node on an Axera NPU: ros2 launch axvlm_ros ax650.launch.py topic:=/camera/image_raw"""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

HERE = Path(__file__).resolve().parent


def generate_launch_description():
    # Declared first, this default is the one that vlm.launch.py sees, with all its other arguments.
    params_file = DeclareLaunchArgument(
        'params_file',
        default_value=str(HERE.parent / 'config' / 'ax650.yaml'),
        description="The node's parameters.",
    )
    node = IncludeLaunchDescription(PythonLaunchDescriptionSource(str(HERE / 'vlm.launch.py')))
    return LaunchDescription([params_file, node])
