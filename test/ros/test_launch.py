"""What the launch files' arguments become in a real node. ROS's wheels lack `launch` itself."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
import rclpy
import yaml
from rclpy.context import Context

from axvlm_ros.dispatch import Settings
from axvlm_ros.ros.tools.processes import isolate

LAUNCH = Path(__file__).parents[2] / 'launch'
MODULES = (
    'launch', 'launch.actions', 'launch.launch_description_sources',
    'launch_ros', 'launch_ros.actions', 'launch_ros.parameter_descriptions',
)  # fmt: skip


def launch(file, **arguments):
    """The keywords of each `Node` and `ExecuteProcess` that it makes, by the program's name."""
    context, started = SimpleNamespace(launch_configurations=arguments), {}

    def run(path):
        for action in runpy.run_path(str(path))['generate_launch_description']():
            action()

    fake = mock.Mock(
        LaunchDescription=list,
        PythonLaunchDescriptionSource=Path,
        ParameterValue=lambda value, value_type: value_type(value),
        IncludeLaunchDescription=lambda path: lambda: run(path),
        OpaqueFunction=lambda function: lambda: function(context),
        DeclareLaunchArgument=lambda name, default_value=None, **_: (
            lambda: arguments.setdefault(name, default_value)
        ),
        Node=lambda **node: started.setdefault(node['executable'], node),
        ExecuteProcess=lambda **process: started.setdefault(process['cmd'][0], process),
    )
    with mock.patch.dict(sys.modules, dict.fromkeys(MODULES, fake)):
        run(LAUNCH / f'{file}.launch.py')
    return started


@pytest.fixture
def given(tmp_path):
    """The parameters that ROS gives the node, for the text of a params_file and other arguments."""

    def given(text, file='vlm', **arguments):
        (first := tmp_path / 'robot.yaml').write_text(text)
        node = launch(file, params_file=str(first), bag=str(tmp_path), **arguments)['vlm_node']
        namespace = f'/{node["namespace"]}'
        overrides = {f'{namespace.rstrip("/")}/vlm': {'ros__parameters': node['parameters'][1]}}
        (second := tmp_path / 'overrides.yaml').write_text(yaml.dump(overrides))
        context = Context()
        words = ['--ros-args', '--params-file', str(first), '--params-file', str(second)]
        rclpy.init(args=words, context=context, domain_id=isolate())
        real = rclpy.create_node('vlm', namespace=namespace, context=context)
        values = {name: each.value for name, each in real._parameter_overrides.items()}
        real.destroy_node()
        context.shutdown()
        return values

    return given


def section(key, parameters):
    return f'{key}:\n  ros__parameters: {{{parameters}}}\n'


@pytest.mark.parametrize('file', ['vlm', 'ax650', 'replay'])
def test_topic_goes_to_the_first_camera(given, file):
    text = section('/**/vlm', 'cameras: [nose, front], camera.front.topic: kept')
    cameras = Settings.read(given(text, file, topic='/eye')).camera
    assert (cameras['nose'].topic, cameras['front'].topic) == ('/eye', 'kept')


@pytest.mark.parametrize('file', ['vlm', 'ax650', 'replay'])
def test_depth_goes_to_the_first_camera_and_recall_to_its_file(given, file):
    text = section('/**/vlm', 'cameras: [nose, front]')
    settings = Settings.read(given(text, file, depth_topic='/depth', recall_path='seen.db'))
    assert [camera.depth_topic for camera in settings.camera.values()] == ['/depth', '']
    assert settings.recall_path == 'seen.db'


@pytest.mark.parametrize(
    ('text', 'namespace', 'first'),
    [
        (section('vlm', 'seed: 1'), '', 'front'),
        (section('vlm', 'cameras: "nose, tail"'), '', 'nose'),
        (section('vlm', 'cameras: ["on"]') + section('vlm', 'seed: 1'), '', 'on'),
        (section('/**', 'cameras: [a]') + section('/vlm', 'cameras: [b]'), '', 'b'),
        (section('/vlm', 'cameras: [a]') + section('/**', 'cameras: [b]'), '', 'b'),
        (section('/*/vlm', 'cameras: [a]') + section('/two/vlm', 'cameras: [b]'), 'one', 'a'),
        (section('other', 'cameras: [a]'), '', 'front'),
        ('one:\n  vlm:\n    ros__parameters:\n      cameras:\n      - a\n', 'one', 'a'),
    ],
)
def test_the_first_camera_is_the_one_that_ros_finds(given, text, namespace, first):
    settings = Settings.read(given(text, topic='/eye', namespace=namespace))
    assert (settings.cameras[0], settings.camera[first].topic) == (first, '/eye')


@pytest.mark.parametrize(
    ('file', 'typed', 'expected'),
    [('vlm', '1', True), ('vlm', 'False', False), ('replay', '', True), ('replay', 'false', False)],
)
def test_use_sim_time_is_heeded(given, file, typed, expected):
    assert given(section('vlm', 'seed: 1'), file, use_sim_time=typed)['use_sim_time'] is expected


@pytest.mark.parametrize(
    ('text', 'arguments', 'message'),
    [
        (section('vlm', 'cameras: [""]'), {'topic': '/eye'}, "'cameras' is empty"),
        (section('vlm', 'seed: 1'), {'use_sim_time': 'ture'}, 'use_sim_time:=ture is neither'),
        (section('vlm', 'seed: 1'), {'loop': 'ture'}, 'loop:=ture is neither'),
        (section('/vlm', 'seed: 1') + section('/**', 'model: a'), {'model': 'b'}, 'Move it above'),
    ],
)
def test_an_argument_that_would_have_no_effect_is_refused(given, text, arguments, message):
    with pytest.raises(ValueError, match=message):
        given(text, 'replay', **arguments)


def test_a_params_file_that_the_namespace_hides_gets_a_warning(given, caplog):
    assert 'seed' in given(section('vlm', 'seed: 1'), model='a')
    assert not caplog.text
    assert 'seed' not in given(section('vlm', 'seed: 1'), model='a', namespace='left')
    assert 'has no section for /left/vlm' in caplog.text


def test_replay_loops_and_waits_for_the_node_in_a_pushed_namespace(tmp_path):
    started = launch('replay', bag=str(tmp_path), loop='1', ros_namespace='/fleet', namespace='a')
    assert '--loop' in started['ros2']['cmd']
    assert started['vlm_wait']['arguments'] == ['/fleet/a/vlm']
