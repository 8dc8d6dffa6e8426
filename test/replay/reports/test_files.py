import resource
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest
from PIL import Image

from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.reports.files import atomic_write, check_outputs
from test.pictures import RED, plain
from test.replay.commands import axvlm, rows
from test.replay.recordings import drive, write_ros2
from test.replay.reports.answering import contents, read_topics, write_colours


@pytest.fixture
def inputs(tmp_path):
    write_colours(tmp_path / 'drive/d_0.mcap')
    write_colours(tmp_path / 'drive/d_1.mcap', start=3)
    write_ros2(tmp_path / 'listed', drive([0]), 'SQLITE3')
    Path('link').symlink_to('drive/d_1.mcap')
    Path('lone.db3').hardlink_to('listed/listed.db3')
    Path('photos').mkdir()
    Image.fromarray(plain(RED)).save('red.png')
    Path('photos/1.png').symlink_to('../red.png')
    Path('photos/out').symlink_to('../elsewhere')


@pytest.mark.parametrize(
    ('source', 'output'),
    [
        ('drive/d_0.mcap', 'drive/said'),
        ('drive/d_0.mcap', 'drive/new/said'),
        ('drive/d_0.mcap#1', 'drive/said'),
        ('drive#2', 'drive/said'),
        ('drive#2', 'drive#2'),
        ('link', 'drive/said'),
        ('listed/metadata.yaml', 'listed/said'),
        ('listed/listed.db3', 'listed/metadata.yaml'),
        ('lone.db3', 'lone.db3-wal'),
        ('photos', 'photos/2.png'),
        ('photos', 'photos/../photos/said'),
        ('photos', 'photos/out'),
        ('photos', 'red.png'),
        ('photos/1.png', 'red.png'),
    ],
)
def test_an_output_that_would_change_an_input_is_refused(source, output, inputs, tmp_path):
    before = contents(tmp_path)
    with pytest.raises(BadRequestError, match='Choose another path'):
        check_outputs([Path('new/harmless'), Path(output)], [Path(source)])
    assert contents(tmp_path) == before


@pytest.mark.parametrize('source', ['drive/d_0.mcap', 'link', 'lone.db3'])
@pytest.mark.parametrize('folder', ['drive', 'listed'])
def test_no_output_bag_joins_the_files_of_a_recording(source, folder, inputs, tmp_path):
    Path('drive/notes.txt').touch()
    before = contents(tmp_path)
    with pytest.raises(BadRequestError, match=f"among the files of the recording '.*/{folder}'"):
        axvlm('replay', source, '--output-bag', f'{folder}/said.mcap')
    assert contents(tmp_path) == before


def test_a_recording_of_one_file_and_no_metadata_has_its_own_folder_too():
    with pytest.raises(BadRequestError, match='among the files of the recording'):
        axvlm('replay', write_colours(Path('drive/d_0.mcap')), '--output-bag', 'drive/said.mcap')


@pytest.mark.parametrize('option', ['--junit', '--html'])
def test_the_source_of_a_single_check_is_protected(option, inputs, tmp_path):
    Path('spec.yaml').write_text('bag: drive\nchecks: [{source: red.png, contains: red}]')
    before = contents(tmp_path)
    with pytest.raises(BadRequestError, match=r"would change '.*red\.png'"):
        axvlm('test', 'spec.yaml', option, 'red.png')
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    'files', [['a.mcap'], ['a_7.mcap'], ['a_0.mcap', 'b.mcap'], ['a.mcap', 'b_0.mcap', 'b_1.mcap']]
)
@pytest.mark.parametrize('output', ['said.mcap', 'said_0.mcap'])
def test_an_output_bag_may_lie_among_unrelated_files_again_and_again(files, output):
    for name in files:
        write_colours(Path(name))
    for _ in range(2):
        assert axvlm('replay', files[0], '--output-bag', output).exit_code == 0
        assert len(read_topics(Path(output))['/vlm/description']) == 3


def test_a_report_may_lie_beside_numbered_bags_in_a_working_folder():
    write_colours(Path('run_1.mcap'))
    write_colours(Path('run_2.mcap'))
    Path('spec.yaml').write_text('bag: run_1.mcap\nchecks: [{at: 0, contains: red}]')
    assert axvlm('test', 'spec.yaml', '--junit', 'junit.xml').exit_code == 0


def test_what_a_killed_run_left_goes_with_the_next(tmp_path):
    with atomic_write(Path('out')) as file:
        left = Path(file.name)
    left.write_text('half of a longer file')
    with atomic_write(Path('out')) as file:
        file.write(b'whole')
    assert contents(tmp_path) == {tmp_path / 'out': b'whole'}


@contextmanager
def room_for(size):
    """No file can grow past `size`. Python ignores SIGXFSZ, so a write fails as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        with mock.patch('sys.dont_write_bytecode', True):  # An import would leave a cut .pyc.
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_report_with_no_room_keeps_the_earlier_one_and_stops_no_other(tmp_path):
    bag = write_colours(Path('a.mcap'))
    Path('a.html').write_text('earlier')
    with pytest.raises(BadRequestError, match=r"'a\.html': File too large"), room_for(3000):
        axvlm('replay', bag, '--html', 'a.html', '--output-bag', 'said.mcap')
    assert Path('a.html').read_text() == 'earlier'
    assert {path.name for path in tmp_path.iterdir()} == {'a.mcap', 'a.html', 'said.mcap'}


def test_a_jsonl_with_no_room_keeps_whole_lines_and_resumes(colours):
    command = ('replay', write_colours(Path('a.mcap')), '--jsonl', 'a.jsonl')
    with pytest.raises(BadRequestError, match=r"'a\.jsonl': File too large"), room_for(1000):
        axvlm(*command)
    assert len(rows(Path('a.jsonl'))) == 1
    axvlm(*command)
    assert [row['time'] for row in rows(Path('a.jsonl'))] == [0, 1, 2]


def test_a_junit_that_cannot_be_replaced_is_moved_out_of_the_way():
    write_colours(Path('a.mcap'))
    Path('spec.yaml').write_text('bag: a.mcap\nchecks: [{at: 0, contains: red}]')
    axvlm('test', 'spec.yaml', '--junit', 'junit.xml')
    green = Path('junit.xml').read_text()
    with pytest.raises(BadRequestError, match=r"is now 'junit\.xml\.earlier'"), room_for(0):
        axvlm('test', 'spec.yaml', '--junit', 'junit.xml')
    assert (Path('junit.xml').exists(), Path('junit.xml.earlier').read_text()) == (False, green)


def test_an_output_bag_may_lie_beside_numbered_takes_among_other_things():
    for name in ('test_1.mcap', 'test_2.mcap'):
        write_colours(Path(name))
    Path('README.md').touch()
    axvlm('replay', 'test_1.mcap', '--output-bag', 'said.mcap')
    assert Path('said.mcap').stat().st_size
