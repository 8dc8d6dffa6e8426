"""The node on a recording: ros2 launch axvlm_ros replay.launch.py bag:=drive topic:=/camera/image

The bag plays with its own clock once the model has loaded, and everything stops at its end.
"""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

DISCOVERY_SECONDS = '2'


def start(context):
    given = context.launch_configurations
    bag = Path(given['bag']).expanduser()
    if not bag.exists():
        raise FileNotFoundError(f'bag:={bag} does not exist.')
    options = ['--clock', '40', '--rate', given['rate'], '--delay', DISCOVERY_SECONDS]
    if given['loop'].lower() == 'true':
        options.append('--loop')
    player = ExecuteProcess(
        cmd=['ros2', 'bag', 'play', str(bag), *options],
        output='screen',
        on_exit=Shutdown(reason='the bag has ended'),
    )

    def play_if_ready(event, context):
        return player if event.returncode == 0 else Shutdown(reason='the model did not load')

    node = '/' + '/'.join(filter(None, (given['namespace'].strip('/'), 'vlm')))
    wait = Node(
        package='axvlm_ros',
        executable='vlm_wait',
        arguments=[node],
        output='screen',
        on_exit=play_if_ready,
    )
    return [wait]


def generate_launch_description():
    node = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(Path(__file__).with_name('vlm.launch.py'))),
        launch_arguments={'use_sim_time': 'true'}.items(),
    )
    return LaunchDescription(
        [
            DeclareLaunchArgument('bag', description='A ROS 2 bag.'),
            DeclareLaunchArgument('rate', default_value='1.0', description='2 is twice as fast.'),
            DeclareLaunchArgument(
                'loop', default_value='false', description='true plays for ever.'
            ),
            node,
            OpaqueFunction(function=start),
        ]
    )
