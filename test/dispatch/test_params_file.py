"""Which sections count, and what is said of it. test/ros/test_params_file.py asks rclpy itself."""

import pytest

from axvlm_ros.cli.options import read_settings
from axvlm_ros.dispatch import Settings, read_params_file
from axvlm_ros.errors import BadRequestError, parameter_spelling


def section(key, parameters):
    return f'{key}:\n  ros__parameters: {{{parameters}}}\n'


ANY = section('/**', 'seed: 1')
GENERAL = section('/**/vlm', 'seed: 1')
R1, R2 = section('/r1/vlm', 'top_k: 7'), section('/r2/vlm', 'top_k: 9')
ARM = section('/arm/**', 'top_k: 5')
DETECTOR = section('detector', 'min_confidence: 0.25')


@pytest.fixture
def write(tmp_path):
    def write(text):
        (path := tmp_path / 'robot.yaml').write_bytes(text.encode())
        return path

    with parameter_spelling(node='--node'):
        yield write


@pytest.mark.parametrize(
    ('text', 'node', 'values'),
    [
        (ANY + DETECTOR, '/vlm', {'seed': 1}),
        (GENERAL + DETECTOR, None, {'seed': 1}),
        (section('vlm', 'seed: 1') + section('vlm', 'top_k: 2'), None, {'seed': 1, 'top_k': 2}),
        (section('vlm', 'seed: 1') + ARM, None, {'seed': 1}),
        (section('vlm', 'seed: 1') + ARM, '/arm/vlm', {'top_k': 5}),
        (GENERAL + R1, '/r1/vlm', {'seed': 1, 'top_k': 7}),
        (GENERAL + R1, '/r2/vlm', {'seed': 1}),
        (R1 + R2, 'r2/vlm', {'top_k': 9}),
        (section('vlm', 'seed: 2') + ANY, None, {'seed': 1}),
        (section('vlm', 'seed: 2') + ANY + section('vlm', 'seed: 3'), None, {'seed': 1}),
        (f'{GENERAL}---\n{R1}', '/r1/vlm', {'seed': 1, 'top_k': 7}),
        (section('vlm', 'a: {on: 010, 010: no}'), None, {'a.on': 8, 'a.010': False}),
        (section('vlm', 'a: !!str 1, b: Is it?'), None, {'a': '1', 'b': 'Is it?'}),
        ('vlm:\n  ros__parameters:\n    seed:\t1\t# A tab.\n', None, {'seed': 1}),
        (section('/**' * 300 + '/x', 'seed: 2') + ANY, '/a' * 60, {'seed': 1}),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_node_gets_what_ros_gives_it_with_no_warning(write, caplog, text, node, values):
    assert read_params_file(write(text), node) == values
    assert not caplog.text


@pytest.mark.parametrize(
    ('text', 'node', 'values', 'words'),
    [
        (ANY + DETECTOR, None, {'seed': 1}, 'is read for /vlm, so without detector'),
        (ANY + ARM, None, {'seed': 1}, 'so without /arm/**'),
        (GENERAL + R1, None, {'seed': 1}, 'so without /r1/vlm'),
        (ANY + R1 + R2, None, {'seed': 1}, 'so without /r1/vlm, /r2/vlm'),
        (R1 + R2, None, {}, 'none of it is used. It has /r1/vlm, /r2/vlm'),
        (R1, '/r3/vlm', {}, 'no section for /r3/vlm, so none of it is used'),
        (R1, None, {'top_k': 7}, 'is read for /r1/vlm'),
        (ANY + ARM + DETECTOR + R1, None, {'seed': 1, 'top_k': 7}, 'is read for /r1/vlm'),
        (section('/*/vlm', 'seed: 1'), None, {'seed': 1}, 'is read for /*/vlm'),
        (section('vlm_node', 'seed: 1'), None, {'seed': 1}, 'the robot will differ'),
    ],
)
def test_a_doubt_about_the_node_is_a_warning_that_names_the_option(
    write, caplog, text, node, values, words
):
    assert read_params_file(write(text), node) == values
    [warning] = caplog.messages
    assert words in warning
    assert '--node' in warning


def test_a_watch_may_be_named_on(write):
    text = section('vlm', 'watches: ["on"], watch: {on: {question: "Is the light on?"}}')
    assert read_settings(None, write(text)).watch['on'].question == 'Is the light on?'


@pytest.mark.parametrize(
    ('parameters', 'name', 'value', 'words'),
    [
        ('max_tokens: &n 7, queue_size: *n', 'queue_size', 7, ':2: ROS has no aliases'),
        ('a: &a {timeout: 5, seed: 3}, <<: *a, timeout: 2.5', 'timeout', 2.5, 'no merges'),
        ('<<: [{seed: 3}, {seed: 4, top_k: 1}]', 'seed', 3, 'no merges'),
        ('watches: ', 'watches', (), 'has no value'),
        ('watch: {}, seed: 3', 'seed', 3, 'empty group'),
        ('other: [{a: 1}], seed: 3', 'seed', 3, 'Make it flat'),
        (r'default_question: "\ud83d\ude00?", seed: 3', 'seed', 3, "ROS's YAML parser stops"),
        ('watches: null', 'watches', (), "'watch.null.question'"),
        ('cameras: [x, y]', 'cameras', ('x', 'y'), 'mixes types'),
        ('timeout: 1:30', 'timeout', 90, "'timeout' is '1:30'"),
        ('fixed_frame: n', 'fixed_frame', 'n', "'fixed_frame' is False"),
    ],
)
def test_what_only_plain_yaml_takes_still_opens_with_a_warning(
    write, caplog, parameters, name, value, words
):
    values = read_params_file(write(section('vlm', parameters)))
    values.pop('default_question', None)
    assert getattr(Settings.read(values), name) == value
    assert words in caplog.text
    assert 'the robot will differ' in caplog.text


def test_a_value_that_no_reading_allows_is_refused_by_name(write):
    with pytest.raises(BadRequestError, match="'timeout' is 'soon'"):
        read_settings(None, write(section('vlm', 'timeout: soon')))


@pytest.mark.parametrize(
    ('parameters', 'values', 'words'),
    [
        ('timeout: 5, timeout: 2.5', {'timeout': 5}, "'timeout' is given twice"),
        ('a: {b.c: {d: 1}, e: 2}', {'a.b.c.d': 1, 'a.b.e': 2}, 'under the wrong name'),
    ],
)
def test_an_oddity_of_ros_is_followed_and_named(write, caplog, parameters, values, words):
    assert read_params_file(write(section('vlm', parameters))) == values
    assert words in caplog.text


def test_ros_parameters_twice_is_merged_with_a_warning_of_older_ros(write, caplog):
    text = 'vlm: {ros__parameters: {seed: 1}, ros__parameters: {top_k: 2}}'
    assert read_params_file(write(text)) == {'seed': 1, 'top_k': 2}
    assert 'A ROS from before' in caplog.text


@pytest.mark.parametrize('node', ['', '/', '/r1/', '/r1//vlm', '/**', 'my-node'])
def test_a_node_must_have_a_name_that_ros_allows(write, node):
    with pytest.raises(BadRequestError, match=r'--node is .* such as /robot1/vlm'):
        read_params_file(write(ANY), node)


def test_node_without_a_file_is_refused():
    with pytest.raises(BadRequestError, match='--params-file'):
        read_settings(None, None, '/r1/vlm')


@pytest.mark.parametrize(
    ('parameters', 'words'),
    [
        (f'{"a" * 600}: {{{"b" * 600}: 1}}', 'the limit is 1,000'),
        (f'cameras: "{",".join(f"c{at}" for at in range(1001))}"', 'at most 1,000'),
        (f'seed: {"1:" * 100_000}1', "'seed' is '1:1"),
        (f'seed: {"9" * 5000}', "'seed' is '99"),
        ('[a]: 1', 'a key must be one value'),
    ],
    ids=['name', 'names', 'base 60', 'digits', 'key'],
)
def test_what_is_too_long_gets_a_short_refusal(write, parameters, words):
    with pytest.raises(BadRequestError, match=words) as error:
        read_settings(None, write(section('vlm', parameters)))
    assert len(str(error.value)) < 400


def test_only_the_first_unknown_names_are_listed(write, caplog):
    read_settings(None, write(section('vlm', ', '.join(f'p{at}: 1' for at in range(60)))))
    assert len(caplog.messages) == 51
    assert '10 more names' in caplog.messages[-1]


def test_reading_plain_yaml_does_not_bring_in_another_nodes_section(write):
    file = write(section('/**', 'watches: null') + section('detector', 'min_confidence: 0.95'))
    assert read_params_file(file) == {'watches': None}
