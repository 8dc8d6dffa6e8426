import errno
import itertools
import os
import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import yaml

from axvlm_ros import yaml_file
from axvlm_ros.cli.options import read_settings
from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.cases import spec_file
from axvlm_ros.replay.cases.folder import CaseFolder, FolderFullError
from axvlm_ros.replay.cases.spec_file import CannotAddError
from test.replay.cases.evidence import SETTINGS, checks_in, decided, scene
from test.replay.patches import patch

CHECK = '{source: a.png, question: Old, expect: yes}'


def case(number):
    return decided(question=f'Q{number}', seen=scene(patch(shade=number)))


def questions(path):
    return [check.query.question for check in checks_in(path)]


def files(path):
    return {file: file.read_bytes() for file in path.rglob('*') if file.is_file()}


def test_nothing_is_written_before_the_first_case(tmp_path):
    CaseFolder(tmp_path / 'cases')
    assert not list(tmp_path.iterdir())


def test_a_picture_is_the_frames_own_bytes_and_equal_frames_share_it(tmp_path):
    folder, jpeg = CaseFolder(tmp_path), scene(kind='jpeg')
    first, second, other = (folder.save(decided(seen=s), SETTINGS) for s in (jpeg, jpeg, scene()))
    assert first.picture == second.picture
    assert first.picture.read_bytes() == jpeg.messages[0].data
    assert (first.picture.suffix, other.picture.suffix) == ('.jpg', '.png')
    assert [c.source for c in checks_in(tmp_path)] == [first.picture] * 2 + [other.picture]
    assert list(tmp_path.glob('*.yaml')) == [first.spec]


def test_the_command_names_parameters_that_match_the_node_but_for_secrets(tmp_path):
    node = replace(SETTINGS, cpu_resolution=128, top_p=0.5, server_model='1e3', reuse_prefix=False)
    secret = {'model': 'http://me:hush@127.0.0.1:1/v1?key=hush', 'server_extra_body': '{"hush":1}'}
    saved = CaseFolder(tmp_path / "it's here").save(decided(), replace(node, **secret))
    command = ['axvlm', 'test', str(saved.spec), '--params-file', str(saved.params)]
    assert shlex.split(saved.command) == command
    assert read_settings(None, saved.params) == replace(node, model='http://127.0.0.1:1/v1')
    assert not any(b'hush' in data for data in files(tmp_path).values())


def test_another_model_gets_its_own_parameter_file(tmp_path):
    models = ('first', 'second', 'first')
    saved = [CaseFolder(tmp_path).save(decided(), replace(SETTINGS, model=m)) for m in models]
    assert [each.params.name for each in saved] == ['params.yml', 'params-2.yml', 'params.yml']
    assert tuple(read_settings(None, each.params).model for each in saved) == models
    assert saved[0].spec.read_text().count('params-2.yml') == 1


def test_nobody_elses_file_is_replaced(tmp_path):
    picture = CaseFolder(tmp_path).save(case(0), SETTINGS).picture
    picture.write_bytes(b'blurred')
    (tmp_path / 'params.yml').write_text('mine: [')
    saved = CaseFolder(tmp_path).save(case(0), SETTINGS)
    assert (picture.read_bytes(), (tmp_path / 'params.yml').read_text()) == (b'blurred', 'mine: [')
    assert saved.picture.read_bytes() == case(0).scene.messages[0].data
    assert read_settings(None, saved.params) == SETTINGS


EDITS = {
    'comment': lambda text: f'{text}# Mine.'.encode(),
    'no final newline': lambda text: text.rstrip().encode(),
    'BOM and CRLF': lambda text: text.replace('\n', '\r\n').encode('utf-8-sig'),
    'CR': lambda text: text.replace('\n', '\r').encode(),
    'UTF-16': lambda text: text.replace('\n', '\r\n').encode('utf-16'),
    'dedented': lambda text: text.replace('\n  ', '\n').encode(),
    'indented': lambda text: text.replace('\n', '\n    ').encode(),
    'document start': lambda text: f'---\n{text}'.encode(),
    'dumped again': lambda text: yaml.safe_dump(yaml.safe_load(text)).encode(),
    'a last key': lambda text: f'{text}latency: 1'.encode(),
    'a block of text': lambda text: f'{text}    name: |\n      Mine'.encode(),
    'an anchor': lambda text: text.replace('checks:', 'checks: &all  # Mine.').encode(),
}


@pytest.mark.parametrize('edit', EDITS)
@pytest.mark.parametrize('is_same_run', [True, False])
def test_a_users_edit_is_kept_to_the_byte(tmp_path, edit, is_same_run):
    folder = CaseFolder(tmp_path)
    spec = folder.save(case(0), SETTINGS).spec
    spec.write_bytes(edited := EDITS[edit](spec.read_text()))
    spec.chmod(0o640)
    [before] = checks_in(tmp_path)
    for number in (1, 2):
        (folder if is_same_run else CaseFolder(tmp_path)).save(case(number), SETTINGS)
    assert questions(tmp_path) == ['Q0', 'Q1', 'Q2']
    assert checks_in(tmp_path)[0] == before
    data = spec.read_bytes()
    assert data.endswith(edited[len(os.path.commonprefix([data, edited])) :])  # noqa: RUF071
    assert b'\r' not in edited or data.count(b'\n') in (0, data.count(b'\r'))
    assert spec.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize('text', ['', '# Mine', 'checks:', 'checks:  # None.\nversion: 1\n'])
def test_an_emptied_spec_is_added_to(tmp_path, text):
    (tmp_path / 'spec.yaml').write_text(text)
    CaseFolder(tmp_path).save(case(0), SETTINGS)
    assert questions(tmp_path) == ['Q0']


@pytest.mark.parametrize(
    'data',
    [
        f'checks: [{CHECK}]\n'.encode(),
        f'{{checks: [{CHECK}]}}\n'.encode(),
        f'checks:\n  - {CHECK}\n...\n'.encode(),
        f'checks:\n  - {CHECK}\n---\n'.encode(),
        f'checks:\n  - {CHECK}\n  - question: "Half\n'.encode(),
        f'checks: {CHECK}\n'.encode(),
        b'checks: null\n',
        b'version: 1\n',
        b'openapi: 3.0.0\n',
        b'- a list\n',
        b'checks: # caf\xe9\n',
    ],
)
def test_a_spec_that_cannot_be_added_to_is_left_alone(tmp_path, data):
    (tmp_path / 'spec.yaml').write_bytes(data)
    with pytest.raises(CannotAddError, match=r'spec\.yaml.*left as it is'):
        CaseFolder(tmp_path).save(case(0), SETTINGS)
    assert files(tmp_path) == {tmp_path / 'spec.yaml': data, tmp_path / '.spec.lock': b''}


def test_an_edit_during_a_save_is_kept_with_the_case(tmp_path, monkeypatch):
    folder = CaseFolder(tmp_path)
    spec = folder.save(case(0), SETTINGS).spec
    edits = [spec.read_text().replace('Q0', 'Mine')]
    monkeypatch.setattr(os, 'fsync', lambda _: edits and spec.write_text(edits.pop()))
    folder.save(case(1), SETTINGS)
    assert questions(tmp_path) == ['Mine', 'Q1']


def test_the_bound_counts_all_that_is_there_and_deletes_nothing(tmp_path):
    folder = CaseFolder(tmp_path, max_mb=0.02)
    folder.save(case(0), SETTINGS)
    (tmp_path / 'old').mkdir()
    (tmp_path / 'old/video.bin').write_bytes(bytes(10_000))
    with pytest.raises(FolderFullError, match=r'limit of 0\.02 MB'):  # noqa: PT012
        for number in range(1, 100):
            before = files(tmp_path)
            folder.save(case(number), SETTINGS)
    assert files(tmp_path) == before
    assert 15_000 < sum(map(len, before.values())) <= 20_000
    assert len(questions(tmp_path)) == number
    with pytest.raises(FolderFullError):
        CaseFolder(tmp_path, max_mb=0.01).check()


@pytest.mark.parametrize('max_mb', [0, -1, float('nan'), float('inf')])
def test_a_bound_that_is_no_size_is_refused(tmp_path, max_mb):
    with pytest.raises(BadRequestError, match='megabytes above 0'):
        CaseFolder(tmp_path, max_mb)


@pytest.mark.parametrize(
    ('limit', 'value', 'cases'),
    [('MAX_VALUES', 5 + 13 * 4, 4), ('MAX_VALUES', 5 + 13 * 4 - 1, 3), ('MAX_BYTES', 1200, 3)],
)
def test_the_spec_stays_within_what_can_be_read(tmp_path, monkeypatch, limit, value, cases):
    for module in (yaml_file, spec_file):
        monkeypatch.setattr(module, limit, value)
    writers = CaseFolder(tmp_path), CaseFolder(tmp_path)
    with pytest.raises(FolderFullError, match='is full'):  # noqa: PT012
        for number in range(10):
            writers[number % 2].save(case(number), SETTINGS)
    assert len(questions(tmp_path)) == cases


def test_a_disk_that_fails_at_any_step_leaves_a_spec_that_runs(tmp_path, monkeypatch):
    folder = CaseFolder(tmp_path)
    folder.save(case(0), SETTINGS)
    for failing in range(5):
        steps = itertools.count()

        def fsync(descriptor, steps=steps, failing=failing):
            assert all(check.source.exists() for check in checks_in(tmp_path))
            if next(steps) == failing:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        monkeypatch.setattr(os, 'fsync', fsync)
        with pytest.raises(BadRequestError, match='No space left'):
            folder.save(case(1 + failing), SETTINGS)
    assert questions(tmp_path) == ['Q0', 'Q5']  # The last step comes after the spec is replaced.
    assert not list(tmp_path.rglob('*.partial'))


def test_writers_take_turns_and_parse_only_what_the_other_added(tmp_path, monkeypatch):
    CaseFolder(tmp_path).save(case(0), SETTINGS)
    parsed = []
    monkeypatch.setattr(
        spec_file, 'compose_file', lambda path: parsed.append(path) or yaml_file.compose_file(path)
    )
    writers = CaseFolder(tmp_path), CaseFolder(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: writers[n % 2].save(case(n), SETTINGS), range(1, 21)))
    assert sorted(questions(tmp_path)) == sorted(f'Q{n}' for n in range(21))
    assert len(parsed) == len(writers)
