import pytest

from axvlm_ros.errors import BadRequestError, NoFrameError
from axvlm_ros.replay import is_bag
from axvlm_ros.replay.bags.bag import Bag
from axvlm_ros.replay.bags.files import OUR_LIBRARY, storage_files
from test.replay.recordings import grey, greys, write_mcap

NAMINGS = [
    '{n}_run_2026_03_01-10_00_{n:02}.mcap',
    '{n}_run_7.b_2026_03_01-10_00_{n:02}.mcap.zstd',
    'run_{n}.db3',
    '3_run_{n}.mcap',
    'rosbag2_2026_03_01-10_00_00_{n}.mcap',
    'run_2026-03-01-10-00-{n:02}_{n}.bag',
    '2026-03-01-10-00-{n:02}_{n}.bag',
]


def write(folder, names):
    """The nth has grey n at n seconds."""
    return [write_mcap(folder / name, [('/camera', n, grey(n))]) for n, name in enumerate(names)]


def list_in_metadata(folder, files):
    names = ', '.join(file.name for file in files)
    text = f'rosbag2_bagfile_information: {{relative_file_paths: [{names}]}}'
    (folder / 'metadata.yaml').write_text(text)


@pytest.mark.parametrize('naming', NAMINGS)
def test_split_files_are_one_bag_and_a_missing_one_is_a_loss(naming, tmp_path):
    files = write(tmp_path, [naming.format(n=n) for n in range(12)])
    assert storage_files(tmp_path) == files
    files[5].unlink()
    with Bag(tmp_path) as bag:
        assert greys(bag) == [*range(5), *range(6, 12)]
        assert [bag.locate('/camera', seconds, 2.0) for seconds in (4, 6.5)] == [4, 5]
        assert (len(bag.warnings), bag.recording_gaps('/camera')) == (1, {5})
        with pytest.raises(NoFrameError, match='follows a missing file, number 5'):
            bag.locate('/camera', 5.5, 2.0)


@pytest.mark.parametrize(
    'names',
    [
        ('0_run_2026_03_01-10_00_00.mcap', '0_run_2026_03_02-10_00_00.mcap'),
        ('0_run_2026_03_01-10_00_00.mcap', '1_walk_2026_03_01-10_00_01.mcap'),
        ('run_2026_03_01-10_00_00.mcap', 'run_2026_03_01-10_00_01.mcap'),
        ('rosbag2_2026_03_01-10_00_00_0.mcap', 'rosbag2_2026_03_02-10_00_00_1.mcap'),
        ('2026-03-01-10-00-00.bag', '2026-03-01-10-05-00.bag'),
        ('run_0.mcap', 'walk_1.mcap'),
    ],
)
def test_different_recordings_in_one_folder_are_refused(names, tmp_path):
    write(tmp_path, names)
    with pytest.raises(BadRequestError, match='several recordings'):
        Bag(tmp_path)


def test_backups_hidden_files_and_our_own_results_are_passed_over(tmp_path):
    (tmp_path / 'said.mcap').write_bytes(b'\x89MCAP0\r\n' + OUR_LIBRARY.encode())
    write(tmp_path, ['.run_2.bag'])
    assert not is_bag(tmp_path)
    files = write(tmp_path, ['run_0.bag', 'run_1.bag', 'run_1.orig.bag'])
    assert storage_files(tmp_path) == files[:2]


def test_a_first_file_that_is_empty_still_counts(tmp_path):
    write(tmp_path, ['run_0.mcap', 'run_1.mcap'])[0].write_bytes(b'')
    with Bag(tmp_path) as bag, pytest.raises(NoFrameError, match=r"run_0.*recording's start"):
        bag.locate('/camera', 0, 2.0)


def test_files_that_the_metadata_leaves_out_are_named(tmp_path):
    files = write(tmp_path, ['run_0.mcap', 'run_1.mcap', 'run_2.mcap'])
    list_in_metadata(tmp_path, [files[1], files[0], files[1]])
    with Bag(tmp_path) as bag:
        assert greys(bag) == [0, 1]
        assert ['does not list run_2.mcap' in warning for warning in bag.warnings] == [True]
