"""`read_params_file` against what rclpy gives a node, on seeded files."""

import random

import pytest
import rclpy
from rclpy.context import Context

from axvlm_ros.dispatch import read_params_file
from axvlm_ros.params.writer import params_text
from axvlm_ros.ros.tools.processes import isolate

NODES = ('/vlm', '/r1/vlm', '/r1/arm/vlm', '/r1/eye')
NODE_KEYS = ('vlm', '/vlm', '/**', '**', '/*', '/**/vlm', '/*/vlm', '/r1/*', '/r1/**', 'r1/vlm',
             '/r1/vlm', '/r2/vlm', 'eye', '/**/arm/**', '/*/*', '/**/*', 'on')  # fmt: skip
NAMESPACE_KEYS = ('r1', '/r1', '/r1/', '/**', '/*', '/', '/r1/arm')
NESTED_NODE_KEYS = ('vlm', 'eye', '*', '**', 'arm/vlm')
KEYS = ('a', 'b', 'a.b', 'a.a', 'on', 'no', '010', '1e3', '~', '"a"', '门')
SCALARS = {
    bool: 'y Y yes Yes YES true True TRUE on On ON n N no No NO false False FALSE off Off OFF',
    int: '0 -0 +7 -7 010 -017 0x1F -0X1f 00 9223372036854775807 -9223372036854775808',
    float: '1.5 1. .5 -.5e-2 1e3 1E+3 08 09.5 0x1.8 0x1p4 0x.8P-1 0.0 -0.0 0e999 .inf -.INF +.Inf '
    '.nan .NaN inf -Infinity NaN -nan nan(1) 9223372036854775808 0xffffffffffffffff '
    '07777777777777777777777 2.3e-308',
    str: 'text tRUE oN ~ null Null 1_000 0o17 0x 1e 1e999 1e-999 1e-310 0x1p9999 1.2.3 1:30 '
    '2024-01-01 2024-13-45 -.nan .Nan infinit ١٢ + . = 门 ~/x "" "7" "on" \'1.5\' "a\\0b" "\\n"',
}
TAGGED = ('!!int "7"', '!!float 7', '!!bool maybe', '!mine 7', '&same 7', '\t7', 'Is it? a, b')
BLOCKS = ('|\n{0}7', '|-\n{0}7', '>-\n{0}on', '>\n{0}two\n{0}lines', '>-\n\n{0}1.5')
REFUSED = ('', '[1, 2.5]', '[a, y]', '[[1], [2]]', '*same', '"\\ud83d\\ude00"', '|')


@pytest.fixture(scope='module')
def ros():
    """A file's values for a node, or None if ROS refuses the file."""
    context = Context()
    rclpy.init(args=[], context=context, domain_id=isolate())
    keeps_dds_up = rclpy.create_node('idle', context=context)

    def ros(path, name):
        namespace, _, name = name.rpartition('/')
        try:
            node = rclpy.create_node(
                name,
                namespace=namespace,
                context=context,
                cli_args=['--ros-args', '--params-file', str(path)],
                enable_rosout=False,
                start_parameter_services=False,
            )
        except RuntimeError:
            return None
        values = {name: each.value for name, each in node._parameter_overrides.items()}
        node.destroy_node()
        return values

    yield ros
    keeps_dds_up.destroy_node()
    context.shutdown()


def exact(values):
    """To Python, 1 equals 1.0 and True, and NaN does not equal itself."""
    return {name: repr(value) for name, value in values.items()}


def value(rng, indent):
    words = rng.choice(list(SCALARS.values())).split()
    if rng.random() < 0.7:
        return rng.choice(words)
    members = rng.choices(words, k=rng.randrange(4))
    block = ''.join(f'\n{indent}- {member}' for member in members)
    flow = f'[{", ".join(members)}]'.replace(':', '_')  # The wheels' old libyaml refuses [1:30].
    return rng.choice([flow, block or '[]', rng.choice(TAGGED + BLOCKS).format(indent)])


def parameters(rng, indent, levels=3):
    for key in rng.choices(KEYS[: rng.choice([4, len(KEYS)])], k=rng.randint(1, 4)):
        if levels and rng.random() < 0.3:
            yield f'{indent}{key}:'
            yield from parameters(rng, f'{indent}  ', levels - 1)
        else:
            yield f'{indent}{key}: {value(rng, indent + "  ")}'


def sections(rng, keys, indent=''):
    for key in rng.choices(keys, k=rng.randint(1, 4)):
        if not indent and rng.random() < 0.1:
            yield '---'
        if not indent and rng.random() < 0.3:
            yield f'{rng.choice(NAMESPACE_KEYS)}:'
            yield from sections(rng, NESTED_NODE_KEYS, '  ')
        else:
            yield f'{indent}"{key}":\n{indent}  ros__parameters:'
            yield from parameters(rng, f'{indent}    ')


def generated(seed):
    rng = random.Random(seed)
    return rng.choice(NODES), '\n'.join(sections(rng, NODE_KEYS)) + '\n'


def test_a_node_gets_the_values_that_ros_gives_it(ros, tmp_path, caplog):
    path, given = tmp_path / 'p.yaml', 0
    for seed in range(200):
        node, text = generated(seed)
        path.write_text(text, encoding='utf-8')
        expected = ros(path, node)
        assert expected is not None, text
        assert exact(read_params_file(path, node)) == exact(expected), f'{node}\n{text}'
        given += len(expected)
    assert given > 500
    assert 'refuses' not in caplog.text


@pytest.mark.parametrize('kind', SCALARS)
def test_each_scalar_has_the_type_that_ros_gives_it(ros, tmp_path, kind):
    lines = [f'    p{at}: {word}' for at, word in enumerate(SCALARS[kind].split())]
    path = tmp_path / 'p.yaml'
    path.write_text('\n'.join(['vlm:', '  ros__parameters:', *lines]), encoding='utf-8')
    expected = ros(path, '/vlm')
    assert {type(value) for value in expected.values()} == {kind}
    assert exact(read_params_file(path)) == exact(expected)


@pytest.mark.parametrize(
    'rest',
    [
        *(f'other:\n  ros__parameters:\n    b: {value}\n' for value in REFUSED),
        *(
            f'{key}: {{ros__parameters: {{b: 1}}}}'
            for key in ('my-node', '1st', 'a//b', 'a/', 'a*')
        ),
        'a: {/b: {ros__parameters: {b: 1}}}',
        'ros__parameters: {b: 1}',
        'other: {ros__parameters: }',
        'other: {ros__parameters: {"": 1}}',
        '    b: {}\n    c: 1',
        'version: 1',
        'names: [a]',
        '---',
    ],
)
def test_a_file_that_ros_refuses_opens_with_a_warning(ros, tmp_path, caplog, rest):
    (path := tmp_path / 'p.yaml').write_text(f'vlm:\n  ros__parameters:\n    seed: &same 1\n{rest}')
    assert ros(path, '/vlm') is None
    assert read_params_file(path)['seed'] == 1
    assert 'the robot will differ' in caplog.text


def test_what_the_writer_writes_reads_as_the_same_values(ros, tmp_path):
    texts = [
        'no',
        '1e3',
        '',
        '~',
        'a: b # c',
        '"\'\\',
        'two\nlines',
        ' 门 🙂 ',
        '\x1b\x7f\x85\u2028',
    ]
    values = {f'text{number}': text for number, text in enumerate([*texts, 'word ' * 200])}
    values |= {'flag': False, 'count': 3, 'whole': 2.0, 'tiny': 1e-7, 'names': ['on', '7']}
    (path := tmp_path / 'written.yaml').write_text(params_text(values, '/r1/vlm'))
    read = ros(path, '/r1/vlm')
    assert {name: (type(v), v) for name, v in read.items()} == {
        name: (type(v), v) for name, v in values.items()
    }
