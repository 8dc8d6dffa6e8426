"""The node on one camera: ros2 launch axvlm_ros vlm.launch.py topic:=/camera/image_raw"""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = Path(__file__).resolve().parent.parent / 'config'


def start(context):
    given = context.launch_configurations
    overrides = {
        parameter: ParameterValue(given[argument], value_type=str)
        for argument, parameter in (('model', 'model'), ('topic', 'camera.front.topic'))
        if given[argument]
    }
    if given['use_sim_time']:
        overrides['use_sim_time'] = given['use_sim_time'].lower() == 'true'
    params_file = Path(given['params_file']).expanduser()
    if not params_file.is_file():  # launch_ros would only warn, and start with the defaults.
        raise FileNotFoundError(f'params_file:={params_file} does not exist.')
    node = Node(
        package='axvlm_ros',
        executable='vlm_node',
        name='vlm',
        namespace=given['namespace'],
        parameters=[params_file, overrides],
        output='screen',
        sigterm_timeout='15',  # Time to free the NPU, which keeps leaked memory until reboot.
    )
    return [node]


def generate_launch_description():
    arguments = (
        ('model', '', 'A folder, a Hugging Face name or a URL. Empty keeps that of params_file.'),
        ('topic', '', "The front camera's topic. Empty keeps that of params_file."),
        ('params_file', str(CONFIG / 'vlm.yaml'), "The node's parameters."),
        ('namespace', '', "The node's namespace."),
        ('use_sim_time', '', 'true follows /clock. Empty keeps that of params_file.'),
    )
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in arguments
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
