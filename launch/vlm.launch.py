"""The node on one camera: ros2 launch axvlm_ros vlm.launch.py topic:=/camera/image_raw"""

import logging
import re
from pathlib import Path, PurePosixPath

import yaml
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = Path(__file__).resolve().parent.parent / 'config'
TRUTH = {'true': True, '1': True, 'false': False, '0': False}


def start(context):
    given = context.launch_configurations
    params_file = Path(given['params_file']).expanduser()
    if not params_file.is_file():  # launch_ros would only warn, and start with the defaults.
        raise FileNotFoundError(f'params_file:={params_file} does not exist.')
    name = str(PurePosixPath('/', given.get('ros_namespace', ''), given['namespace'], 'vlm'))
    sections = read_sections(params_file, name)
    if not sections:
        logging.getLogger(__name__).warning(
            f'params_file:={params_file} has no section for {name}, so it is ignored. '
            "Put the parameters under '/**/vlm:' and then 'ros__parameters:'."
        )
    overrides = {}
    if given['model']:
        overrides['model'] = ParameterValue(given['model'], value_type=str)
    for argument in ('topic', 'depth_topic'):
        if given[argument]:
            parameter = f'camera.{first_camera(sections, argument)}.{argument}'
            overrides[parameter] = ParameterValue(given[argument], value_type=str)
    if given['recall_path']:
        overrides['recall.path'] = ParameterValue(given['recall_path'], value_type=str)
    if given['use_sim_time']:
        overrides['use_sim_time'] = truth('use_sim_time', given['use_sim_time'])
    check_overrides_win(overrides, sections, name)
    node = Node(
        package='axvlm_ros',
        executable='vlm_node',
        name='vlm',
        namespace=given['namespace'],
        parameters=[params_file, overrides],
        output='screen',
        sigterm_timeout='30',  # To reply, and free the NPU: it keeps leaked memory until reboot.
    )
    return [node]


def truth(argument, text):
    if text.lower() not in TRUTH:
        raise ValueError(f'{argument}:={text} is neither true nor false.')
    return TRUTH[text.lower()]


def first_camera(sections, argument):
    listed = [values['cameras'] for values in sections.values() if 'cameras' in values]
    names = re.findall(r'[^,\s]+', listed[-1]) if listed else ['front']
    if not names:
        raise ValueError(f"{argument}:= needs a camera, but 'cameras' is empty in params_file.")
    return names[0]


def check_overrides_win(overrides, sections, name):
    """ROS files them in the section with the node's full name, and a later section beats that."""
    keys = list(sections)
    for later in keys[keys.index(name) + 1 :] if name in keys else ():
        for parameter in overrides.keys() & sections[later].keys():
            raise ValueError(
                f"The section '{later}' of params_file would overrule the launch argument for "
                f"{parameter}. Move it above the section '{name}'."
            )


def read_sections(params_file, name):
    """The sections that ROS gives the node of that full name, in its order, with values as text.

    This cannot use axvlm_ros, as `ros2 launch` runs outside the venv.
    """
    sections = {}
    for keys, value in leaves(yaml.compose(params_file.read_bytes())):
        if 'ros__parameters' in keys:
            at = keys.index('ros__parameters')
            section = '/'.join(key.rstrip('/') for key in keys[:at]).replace('//', '/')
            pattern = ('/' + section.removeprefix('/')).replace('/*', r'(/\w+)')
            if re.fullmatch(pattern, name):
                sections.setdefault(section, {})['.'.join(keys[at + 1 :])] = value
    return sections


def leaves(node, keys=()):
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield from leaves(value, (*keys, key.value))
    elif isinstance(node, yaml.SequenceNode):
        yield keys, ','.join(str(item.value) for item in node.value)
    elif node:
        yield keys, node.value


def generate_launch_description():
    arguments = (
        ('model', '', 'A folder, a Hugging Face name or a URL. Empty keeps that of params_file.'),
        ('topic', '', "The first camera's topic. Empty keeps that of params_file."),
        ('params_file', str(CONFIG / 'vlm.yaml'), "The node's parameters."),
        ('namespace', '', "The node's namespace."),
        ('use_sim_time', '', 'true follows /clock. Empty keeps that of params_file.'),
        (
            'depth_topic',
            '',
            "The first camera's registered depth. Empty keeps that of params_file.",
        ),
        ('recall_path', '', 'The file of what was seen. Empty keeps that of params_file.'),
    )
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in arguments
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
