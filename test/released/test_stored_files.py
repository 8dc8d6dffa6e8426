"""Specs, parameter files and JSONL results that were stored with a release still work."""

import json
import shutil

import pytest

from axvlm_ros.dispatch import Settings, read_params_file
from test.released import RELEASE, ROOT, released, stored
from test.ros.colour_server import ColourServer


@pytest.fixture
def folder(tmp_path):
    """A user's copy of the stored files, beside their bag."""
    folder = shutil.copytree(RELEASE, tmp_path.resolve() / 'user')
    stored.write_bag(folder)
    for jsonl in folder.glob('*.jsonl'):
        jsonl.write_text(jsonl.read_text().replace(stored.BAG_FOLDER, str(folder)))
    return folder


def rows(jsonl):
    return [json.loads(line) for line in jsonl.read_text().splitlines()]


def field_types(row, prefix=''):
    for name, value in row.items():
        yield prefix + name, type(value)
        if isinstance(value, dict):
            yield from field_types(value, f'{prefix}{name}.')


def test_a_parameter_file_gives_the_same_values_and_no_warning():
    before, today = released('robot.yaml'), stored.parameter_values(RELEASE / 'robot.yaml')
    assert {name: today.get(name) for name in before} == before
    values = read_params_file(RELEASE / 'robot.yaml')
    assert not Settings.read(values).warnings(values)


def test_a_spec_gives_the_same_verdicts(folder):
    assert stored.verdicts(ROOT, folder) == released('spec.yaml')


@pytest.mark.parametrize('name', stored.REPLAYS)
def test_replay_resumes_from_a_jsonl_with_no_model_and_leaves_it_whole(folder, name):
    """The model's folder is not there, so a run that tried to load it would fail."""
    before = (folder / name).read_bytes()
    printed = stored.replay(ROOT, folder, name, '--model', stored.MODEL, *stored.REPLAYS[name])
    assert (folder / name).read_bytes() == before
    for line, row in zip(printed.splitlines(), rows(folder / name), strict=True):
        assert row['error'] in line
        assert row['choice'] in line


def test_new_jsonl_rows_have_every_released_field(folder):
    with ColourServer() as server:
        stored.replay(ROOT, folder, 'new.jsonl', '--model', server.url)
    for new, old in zip(rows(folder / 'new.jsonl'), rows(folder / 'defaults.jsonl'), strict=True):
        assert set(field_types(new)) >= set(field_types(old))
        for name in ('bag', 'topic', 'time', 'time_ns', 'header', 'status', 'camera', 'question'):
            assert new[name] == old[name]
