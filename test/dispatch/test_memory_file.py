"""What the runtime does when something happens to the recall file, or to its disk."""

import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from axvlm_ros.errors import Status
from test.recall.robot import Robot
from test.recall.scenes import BLUE, GREEN, RED, noise, room


@pytest.fixture
def robot(tmp_path):
    robot = Robot(tmp_path / 'memory' / 'seen.db')
    robot.route = lambda time: 0.0
    robot.look(room(0, RED))
    return robot


def run_sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(statement)


def test_lowering_the_limit_shrinks_the_file_with_no_new_frame(robot):
    for number in range(20):
        robot.look(noise(number, 160), 1)
    robot.look(room(1, BLUE))
    robot.showing.clear()
    assert robot.path.stat().st_size > 300_000
    robot.runtime.change_settings({'recall.max_mb': 0.2})
    robot.run_for(2)
    assert robot.path.stat().st_size <= 100_000
    assert len(robot.sightings('blue box')) == 1
    assert robot.saved()[0] > 110


@pytest.mark.parametrize('delete', [Path.unlink, lambda path: shutil.rmtree(path.parent)])
def test_deleting_the_file_erases_the_memory_and_recording_goes_on(robot, delete):
    robot.look(room(1, BLUE))
    delete(robot.path)
    assert robot.sightings('red box') == ()
    robot.run_for(2)
    assert len(robot.sightings('blue box')) == len(robot.saved()) == 1
    assert robot.recall_health == 'OK: Recording.'


def test_frames_that_are_erased_with_sql_are_forgotten(robot):
    robot.look(room(1, BLUE))
    run_sql(robot.path, 'DELETE FROM frames WHERE seen < 102')
    assert [len(robot.sightings(thing)) for thing in ('red box', 'blue box')] == [0, 1]


def test_a_second_node_is_refused_and_takes_over_when_the_first_is_cleaned_up(robot):
    second = Robot(robot.path)
    second.look(room(1, BLUE))
    assert second.recall_health.startswith('ERROR: Not recording. Another node is using')
    assert 'Another node' in second.recall().error
    assert len(robot.sightings()) == len(robot.saved()) == 1
    robot.runtime.cleanup()
    second.run_for(3)
    assert [len(second.sightings(thing)) for thing in ('red box', 'blue box')] == [1, 1]


def test_another_finders_file_is_left_alone_until_it_is_moved_away(robot):
    robot.runtime.cleanup()
    before, other = robot.path.read_bytes(), Robot(robot.path)
    other.finder.space = 'other'
    other.look(room(1, BLUE), 3)
    assert other.health['recall'].level.name == 'ERROR'
    assert "vectors of 'colours'" in other.health['recall'].message
    assert other.recall().status is Status.MODEL_ERROR
    assert other.ask('Is it?', yes_no=True).ok
    assert robot.path.read_bytes() == before
    robot.path.rename(robot.path.with_name('old.db'))
    other.run_for(3)
    assert len(other.sightings('blue box')) == 1


def test_damage_that_a_search_finds_stops_the_recording(robot):
    robot.showing.clear()
    robot.run_for(2)
    run_sql(robot.path, "UPDATE pictures SET jpeg = x'ffd8ff'")
    before = robot.path.read_bytes()
    assert 'is damaged' in robot.recall().error
    robot.look(room(1, BLUE), 3)
    assert robot.recall_health.startswith('ERROR')
    assert robot.path.read_bytes() == before


def fill_the_disk(folder):
    robot = Robot(folder / 'seen.db')
    robot.route = lambda time: 0.0
    robot.look(room(0, RED))
    before = robot.saved('id')
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
    for limit in (robot.path.stat().st_size, 0):  # The file cannot grow; nor can a journal.
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, most))
        robot.look(noise(limit, 160) // 2 + 60, 3)
        assert robot.recall_health.startswith('ERROR: Not recording.')
        assert 'Check that its disk has room' in robot.recall_health
        assert len(robot.sightings()) == 1
        assert robot.saved('id') == before
    robot.look(room(1, BLUE), 3)
    encoded = robot.finder.encoded
    resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
    robot.run_for(2)
    assert (robot.recall_health, robot.finder.encoded) == ('OK: Recording.', encoded)
    assert [len(robot.sightings(thing)) for thing in ('red box', 'blue box')] == [1, 1]


def lose_the_right_to_write(folder):
    first = Robot(folder / 'seen.db')
    first.look(room(0, RED))
    first.recall()  # This imports all that is needed, which the next user may not read.
    first.runtime.cleanup()
    if os.getuid() == 0:  # Modes do not hold root.
        for each in (folder, first.path):
            os.chown(each, 65534, 65534)
        os.setuid(65534)
    first.path.chmod(0o400)
    folder.chmod(0o500)
    homeless, robot = Robot(folder / 'new.db'), Robot(first.path, now=200.0)
    for each in (homeless, robot):
        each.look(room(1, GREEN), 3)
        assert each.recall_health.startswith('ERROR: Not recording.')
        assert 'may write to it and to its folder' in each.recall_health
    assert not homeless.recall().ok
    assert len(robot.sightings()) == 1
    first.path.chmod(0o600)
    robot.run_for(2)
    assert robot.recall_health.startswith('ERROR')
    folder.chmod(0o700)
    for each in (homeless, robot):
        each.run_for(3)
        assert len(each.sightings('green box')) == 1


@pytest.mark.parametrize('fault', [fill_the_disk, lose_the_right_to_write])
def test_while_it_cannot_write_it_says_so_and_still_recalls_and_then_it_resumes(fault):
    """In a child, as both faults affect a whole process."""
    with tempfile.TemporaryDirectory() as folder:  # Unlike tmp_path, any user can reach it.
        command = [sys.executable, '-m', __name__, fault.__name__, folder]
        child = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    assert child.returncode == 0, child.stderr.decode()


if __name__ == '__main__':
    globals()[sys.argv[1]](Path(sys.argv[2]))
