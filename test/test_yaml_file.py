import subprocess
import sys

import pytest

from axvlm_ros.dispatch import read_params_file
from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.yaml_fields import read_yaml
from axvlm_ros.yaml_file import MAX_BYTES, MAX_DEPTH, load_file


def chain(first, link, count):
    """Each line refers to the one above, where `link` has a `*`."""
    links = (f'a{at + 1}: &a{at + 1} {link.replace("*", f"*a{at}")}' for at in range(count))
    return '\n'.join([f'a0: &a0 {first}', *links])


UNBOUNDED = {
    'recursive': ('a: &a {b: *a}', 'holds or merges itself'),
    'recursive list': ('&a [*a]', 'holds or merges itself'),
    'deep': ('{a: ' * 100_000, 'the limit is 64 levels'),
    'deep by aliases': (chain('[1]', '[*]', 100), 'the limit is 64 levels'),
    'doubled merges': (chain('{k: 1}', '{<<: [*, *]}', 30), '200,000 keys and values'),
    'doubled lists': (chain('[]', '[*, *]', 30), '200,000 keys and values'),
    'doubled text': (chain('x' * 100_000, '[*, *]', 8), 'or 4 MB'),
    'large': ('#' * (MAX_BYTES + 1), 'larger than 4 MB'),
}


@pytest.mark.parametrize('read', [load_file, read_params_file, lambda p: read_yaml(p, 'the spec')])
@pytest.mark.parametrize('kind', UNBOUNDED)
def test_every_reader_refuses_a_file_past_a_limit(tmp_path, read, kind):
    text, words = UNBOUNDED[kind]
    (path := tmp_path / 'f.yaml').write_text(text)
    with pytest.raises(BadRequestError, match=words):
        read(path)


def test_the_depth_limit_is_the_same_through_an_alias(tmp_path):
    inner = '[' * (MAX_DEPTH - 2) + ']' * (MAX_DEPTH - 2)
    (path := tmp_path / 'f.yaml').write_text(f'[&a {inner}, [*a], [{inner}]]')
    _, aliased, written = load_file(path)
    assert aliased == written
    for deeper in ('*a', inner):
        path.write_text(f'[&a {inner}, [[{deeper}]]]')
        with pytest.raises(BadRequestError, match='too deeply'):
            load_file(path)


@pytest.mark.parametrize('encoding', ['utf-8', 'utf-8-sig', 'utf-16'])
def test_values_stay_text_however_the_file_was_saved(tmp_path, encoding):
    (path := tmp_path / 'f.yaml').write_bytes('on: [010, 门]\r\n'.encode(encoding))
    assert load_file(path) == {'on': ['010', '门']}


@pytest.mark.parametrize(
    ('data', 'words'),
    [
        (b'a: 1\nb: [', ':2: this is not valid YAML'),
        ('a: 1\nb:\xa02\nc: 3'.encode(), 'Line 2 has a no-break space'),
        (b'a: *b', 'undefined alias'),
        (b'a: caf\xe9\n', 'not a text file in UTF-8'),
        (b'a: "\\Uffffffff"', 'not a text file in UTF-8'),
        (b'[a]: 1', 'a key must be one value'),
    ],
)
def test_a_file_that_is_not_yaml_says_why(tmp_path, data, words):
    (path := tmp_path / 'f.yaml').write_bytes(data)
    with pytest.raises(BadRequestError, match=words):
        load_file(path)


def test_a_spec_is_one_document(tmp_path):
    (path := tmp_path / 'f.yaml').write_text('---\nbag: a\n---\n')
    assert read_yaml(path, 'the spec').mapping(['bag'])['bag'].text() == 'a'
    path.write_text('bag: a\n---\nbag: b\n')
    with pytest.raises(BadRequestError, match=':3: the spec is one YAML document'):
        read_yaml(path, 'the spec')


def test_what_the_launch_files_import_needs_only_pyyaml():
    code = (
        'import sys, yaml; before = set(sys.modules); import axvlm_ros.params.parser; '
        'print(*{m.split(".")[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)'
    )
    assert subprocess.check_output([sys.executable, '-c', code], text=True).split() == ['axvlm_ros']
