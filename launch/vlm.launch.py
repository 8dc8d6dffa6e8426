"""The node on one camera: ros2 launch axvlm_ros vlm.launch.py topic:=/camera/image_raw"""

import logging
import re
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile

import yaml
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

# `ros2 launch` runs outside the venv: of axvlm_ros, only what needs no more than PyYAML imports.
from axvlm_ros.params.parser import PARAMETERS, parse_params_file, values_of
from axvlm_ros.yaml_file import TEXT_TAG

CONFIG = Path(__file__).resolve().parent.parent / 'config'
TRUTH = {'true': True, '1': True, 'false': False, '0': False}
LOG_LEVELS = ('debug', 'info', 'warn', 'error', 'fatal')


def start(context):
    given = context.launch_configurations
    params_file = Path(given['params_file']).expanduser()
    if not params_file.is_file():  # launch_ros would only warn, and start with the defaults.
        raise FileNotFoundError(f'params_file:={params_file} does not exist.')
    if not re.fullmatch(r'[A-Za-z_]\w*', given['name'], re.ASCII):
        raise ValueError(
            f'name:={given["name"]} is no name for a node. Use letters, digits and underscores, '
            'with no digit first; a prefix goes in namespace:=.'
        )
    namespace = PurePosixPath('/', given.get('ros_namespace', ''), given['namespace'])
    name = str(namespace / given['name'])
    file = parse_params_file(params_file)
    sections, as_vlm = file.sections_for(name), file.sections_for(str(namespace / 'vlm'))
    takes_vlms = set(as_vlm) > set(sections)  # ROS would skip those, silently.
    for warning in file.warnings(as_vlm if takes_vlms else sections):
        logging.getLogger(__name__).warning(warning)
    if takes_vlms:
        params_file = write_renamed(values_of(as_vlm), name)
        sections = parse_params_file(params_file).sections
    if not sections:
        logging.getLogger(__name__).warning(
            f'params_file:={params_file} has no section for {name}, so it is ignored. '
            f"Put the parameters under '/**/{given['name']}:' and then 'ros__parameters:'."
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
        name=given['name'],
        namespace=given['namespace'],
        parameters=[params_file, overrides],
        ros_arguments=log_arguments(given['log_level'], name),
        output='screen',
        # To reply, and free the NPU: after SIGKILL it keeps the memory until a reboot.
        sigterm_timeout='30',
        sigkill_timeout='20',
    )
    return [node]


def log_arguments(level, name):
    """For the node's loggers alone: at debug, those of rcl write on every spin."""
    if level.lower() not in LOG_LEVELS:
        raise ValueError(f'log_level:={level} is not one of {", ".join(LOG_LEVELS)}.')
    # While it starts, the node logs as `vlm`.
    loggers = dict.fromkeys(['vlm', name[1:].replace('/', '.')])
    return [word for logger in loggers for word in ('--log-level', f'{logger}:={level}')]


def truth(argument, text):
    if text.lower() not in TRUTH:
        raise ValueError(f'{argument}:={text} is neither true nor false.')
    return TRUTH[text.lower()]


def first_camera(sections, argument):
    listed = values_of(sections).get('cameras', 'front') or []
    text = ','.join(map(str, listed)) if isinstance(listed, list) else str(listed)
    names = re.findall(r'[^,\s]+', text)
    if not names:
        raise ValueError(f"{argument}:= needs a camera, but 'cameras' is empty in params_file.")
    return names[0]


def check_overrides_win(overrides, sections, name):
    """ROS files them in the section with the node's full name, and a later section beats that."""
    keys = [section.key for section in sections]
    for later in sections[keys.index(name) + 1 :] if name in keys else ():
        for parameter in overrides.keys() & later.values().keys():
            raise ValueError(
                f"The section '{later.key}' of params_file would overrule the launch argument "
                f"for {parameter}. Move it above the section '{name}'."
            )


def write_renamed(values, name):
    """A file that gives these values to the node of that name."""

    class Dumper(yaml.SafeDumper):
        """Unquoted, ROS would take the texts y and 1e3 for true and 1000.0, and null for text."""

    Dumper.add_representer(str, lambda to, text: to.represent_scalar(TEXT_TAG, text, '"'))
    Dumper.add_representer(type(None), lambda to, _: to.represent_list([]))
    with NamedTemporaryFile('wb', prefix='launch_params_', delete=False) as file:  # As launch_ros.
        yaml.dump({name: {PARAMETERS: values}}, file, Dumper, encoding='utf-8', allow_unicode=True)
    return Path(file.name)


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
        ('name', 'vlm', "The node's name. With no section of its own, it takes those of vlm."),
        ('log_level', 'info', f"The node's log level: {', '.join(LOG_LEVELS)}."),
    )
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in arguments
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
