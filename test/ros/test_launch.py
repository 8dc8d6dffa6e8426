"""What the launch files' arguments become in a real node. ROS's wheels lack `launch` itself."""

import re
import runpy
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
import rclpy
import yaml
from rclpy.context import Context

from axvlm_ros.dispatch import Settings
from axvlm_ros.errors import BadRequestError
from axvlm_ros.ros.node import FREE_TIMEOUT
from axvlm_ros.ros.shutdown import DRAIN_TIMEOUT
from axvlm_ros.ros.tools.processes import isolate

LAUNCH = Path(__file__).parents[2] / 'launch'
UNIT = LAUNCH.parent / 'systemd' / 'axvlm.service'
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
def given(tmp_path, monkeypatch):
    """The parameters that ROS gives the node, for the text of a params_file and other arguments."""
    monkeypatch.setattr(tempfile, 'tempdir', str(tmp_path))

    def given(text, file='vlm', **arguments):
        (first := tmp_path / 'robot.yaml').write_bytes(text.encode())
        node = launch(file, params_file=str(first), bag=str(tmp_path), **arguments)['vlm_node']
        namespace = f'/{node["namespace"]}'
        name, (first, values) = node['name'], node['parameters']
        overrides = {f'{namespace.rstrip("/")}/{name}': {'ros__parameters': values}}
        (second := tmp_path / 'overrides.yaml').write_text(yaml.dump(overrides))
        context = Context()
        words = ['--ros-args', '--params-file', str(first), '--params-file', str(second)]
        rclpy.init(args=words, context=context, domain_id=isolate())
        real = rclpy.create_node(name, namespace=namespace, context=context)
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
        (section('other', 'seed: 1') + '---\n' + section('vlm', 'cameras: [a]'), '', 'a'),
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
        (section('vlm', 'seed: 1'), {'log_level': 'loud'}, 'log_level:=loud is not one of debug'),
        (section('vlm', 'seed: 1'), {'name': 'left/eye'}, 'a prefix goes in namespace:='),
        (section('vlm', 'seed: 1'), {'name': ''}, 'is no name for a node'),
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


@pytest.mark.parametrize('text', ['a: &a {b: *a}', '{a: ' * 2000], ids=['recursive', 'deep'])
def test_a_params_file_past_a_limit_is_refused(given, text):
    with pytest.raises(BadRequestError, match=r'itself|too deeply'):
        given(text)


def test_a_params_file_that_ros_will_refuse_gets_the_cause_and_the_remedy(tmp_path, caplog):
    (path := tmp_path / 'robot.yaml').write_text(section('vlm', 'seed: &n 7, top_k: *n'))
    launch('vlm', params_file=str(path))
    assert 'robot.yaml:2: ROS has no aliases (*name). Write the values out.' in caplog.text


def test_replay_loops_and_waits_for_the_node_in_a_pushed_namespace(tmp_path):
    started = launch('replay', bag=str(tmp_path), loop='1', ros_namespace='/fleet', namespace='a')
    assert '--loop' in started['ros2']['cmd']
    assert started['vlm_wait']['arguments'] == ['/fleet/a/vlm']


def test_replay_waits_for_the_renamed_node(tmp_path):
    assert launch('replay', bag=str(tmp_path), name='eye')['vlm_wait']['arguments'] == ['/eye']


@pytest.mark.parametrize(
    'config', sorted(LAUNCH.parent.glob('config/*.yaml')), ids=lambda p: p.name
)
def test_a_renamed_node_gets_the_same_parameters_from_each_shipped_config(given, config):
    arguments = {'namespace': 'left', 'topic': '/eye', 'model': 'mine'}
    usual = given(config.read_text(), **arguments)
    assert given(config.read_text(), name='eye', **arguments) == usual
    assert usual['cameras'][0] == 'front'


@pytest.mark.parametrize('start', ['', '\ufeff'])
def test_renaming_changes_no_value_or_type(given, start):
    values = f'a: "1", b: on, c: 1e3, d: [""], e: "门 {"is it open? " * 20}", f: ~/x, g: y'
    values += ', h: "y", i: "1e3", j: [], k: [1e20, .inf], l: null, m: 010'
    text = start + (section('/**', 'seed: 1, a: 2') + section('vlm', values)).replace('\n', '\r\n')
    assert given(text, name='eye', model='m') == given(text, model='m')
    assert given(text, name='eye', model='m')['a'] == '1'


def test_a_node_with_a_section_of_its_own_takes_nothing_of_vlms(given):
    text = section('vlm', 'seed: 1, top_k: 5') + section('eye', 'seed: 2')
    assert given(text, name='eye', model='m') == {'seed': 2, 'model': 'm'}


def test_a_file_for_a_third_name_gets_a_warning(given, caplog):
    assert 'seed' not in given(section('nose', 'seed: 1'), name='eye', model='m')
    assert (
        "has no section for /eye, so it is ignored. Put the parameters under '/**/eye:'"
        in caplog.text
    )


@pytest.mark.parametrize('file', ['vlm', 'ax650', 'replay'])
def test_log_level_is_that_of_the_nodes_loggers_alone(tmp_path, file):
    node = launch(file, bag=str(tmp_path), namespace='left', log_level='WARN')['vlm_node']
    assert node['ros_arguments'] == ['--log-level', 'vlm:=WARN', '--log-level', 'left.vlm:=WARN']


def test_the_node_has_time_to_free_the_npu_before_launch_kills_it_and_launch_before_systemd():
    node = launch('ax650')['vlm_node']
    launch_kills = float(node['sigterm_timeout']) + float(node['sigkill_timeout'])
    systemd_kills = float(re.search(r'^TimeoutStopSec=(\d+)$', UNIT.read_text(), re.MULTILINE)[1])
    assert DRAIN_TIMEOUT + 2 * FREE_TIMEOUT < launch_kills < systemd_kills
