import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from axvlm_ros.replay.search.cache import EncodingCache
from test.replay.patches import film, find, patch
from test.replay.recordings import write_mcap, write_ros2

ENTRY = bytes(968)  # 1,000 bytes with its checksum.
WRITER = """
import sys
from pathlib import Path
from axvlm_ros.replay.search.cache import EncodingCache
cache = EncodingCache(Path(sys.argv[1]))
while True:
    for number in range(5):
        cache.put(str(number), bytes([number]) * 300_000)
    print(flush=True)
"""


@pytest.fixture
def bag(tmp_path):
    return write_mcap(tmp_path / 'bag', film(patch('red', 10 + n) for n in range(6)))


def entries():
    return sorted(Path(os.environ['AXVLM_CACHE'], 'encodings').iterdir())


def size(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


def test_a_second_search_encodes_nothing_even_for_other_words_or_a_copy(finder, bag, tmp_path):
    first, said = find(bag, 'red')
    assert 'Searched 6 frames: 6 encoded, 0 from the cache.' in said
    assert list(tmp_path.iterdir()) == [bag]
    again, said = find(bag, 'red')
    assert again == first
    assert 'Searched 6 frames: 0 encoded, 6 from the cache.' in said
    copy = write_ros2(tmp_path / 'copy', film(patch('red', 10 + n) for n in range(6)), 'SQLITE3')
    assert find(copy, 'a red cup')[0][0]['roi'] == first[0]['roi']
    assert finder.encoded == 6


def test_other_pixels_rotation_or_weights_are_encoded_afresh(finder, bag, tmp_path):
    (turned := tmp_path / 'p.yaml').write_text('v: {ros__parameters: {camera.front.rotate: 180}}')
    upright, _ = find(bag, 'red')
    assert find(bag, 'red', '--params-file', turned)[0] == upright
    assert finder.encoded == 12
    finder.space = 'other weights'
    find(bag, 'red')
    assert finder.encoded == 18
    write_mcap(bag, film(patch('blue', 10 + n) for n in range(6)))
    assert find(bag, 'red')[0] == []


def test_an_interrupted_search_resumes(finder, bag, monkeypatch):
    def encode(*arguments, real=finder.encode):
        if finder.encoded == 4:
            raise SystemError
        return real(*arguments)

    with monkeypatch.context() as patched, pytest.raises(SystemError):  # noqa: PT012
        patched.setattr(finder, 'encode', encode)
        find(bag, 'red')
    assert '2 encoded, 4 from the cache' in find(bag, 'red')[1]


def test_damaged_entries_cost_only_time(finder, bag):
    before, _ = find(bag, 'red', '--each-frame')
    empty, cut, flipped, swapped, sound, _ = entries()
    empty.write_bytes(b'')
    cut.write_bytes(cut.read_bytes()[:-1])
    flipped.write_bytes(flipped.read_bytes()[:-1] + b'?')
    swapped.write_bytes(sound.read_bytes())
    after, said = find(bag, 'red', '--each-frame')
    assert after == before
    assert '4 encoded, 2 from the cache' in said
    assert '0 encoded' in find(bag, 'red')[1]


def test_a_cache_that_cannot_be_written_is_said_once(finder, bag, monkeypatch):
    monkeypatch.setenv('AXVLM_CACHE', str(bag))
    rows, said = find(bag, 'red')
    assert rows[0]['time'] == 5
    assert said.count('set AXVLM_CACHE to a writable folder') == 1


def test_a_search_larger_than_the_cache_keeps_what_fits_and_says_so(finder, bag):
    find(bag, 'red', '--at', 0)
    megabytes = 3.5 * entries()[0].stat().st_size / 1e6
    for counts in ('5 encoded, 1 from', '3 encoded, 3 from', '3 encoded, 3 from'):
        _, said = find(bag, 'red', '--cache-mb', megabytes)
        assert counts in said
        assert said.count('Raise --cache-mb') == 1


def test_a_cache_of_no_size_is_left_alone(finder, bag):
    find(bag, 'red')
    _, said = find(bag, 'red', '--cache-mb', 0)
    assert ('6 encoded' in said, 'Raise' in said, len(entries())) == (True, False, 6)


def test_the_least_recently_used_go_first_and_other_files_stay(tmp_path):
    (tmp_path / 'notes.txt').touch()
    for key in 'abc':
        EncodingCache(tmp_path, 0.003).put(key, ENTRY)
    EncodingCache(tmp_path).get('a')
    (cache := EncodingCache(tmp_path, 0.003)).put('d', ENTRY)
    assert [key for key in 'abcd' if cache.get(key)] == ['a', 'c', 'd']
    assert (tmp_path / 'notes.txt').exists()


def test_entries_from_a_clock_that_was_ahead_can_be_evicted(tmp_path):
    EncodingCache(tmp_path).put('a', ENTRY)
    os.utime(*tmp_path.iterdir(), (2**32, 2**32))
    (cache := EncodingCache(tmp_path, 0.001)).put('b', ENTRY)
    assert (cache.get('a'), cache.get('b')) == (None, ENTRY)


def test_two_searches_at_once_share_the_bound(tmp_path):
    def fill(name):
        cache = EncodingCache(tmp_path, 0.1)
        for number in range(100):
            cache.put(f'{name}{number}', ENTRY)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fill, 'ab'))
    assert 95_000 <= size(tmp_path) <= 106_000


def test_writers_that_race_and_are_killed_leave_whole_entries(tmp_path):
    command = [sys.executable, '-c', WRITER, str(tmp_path)]
    writers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    try:
        for writer in writers:
            assert writer.stdout.readline()
        for number in list(range(5)) * 20:
            assert EncodingCache(tmp_path).get(str(number)) == bytes([number]) * 300_000
    finally:
        for writer in writers:
            writer.send_signal(signal.SIGKILL)
            writer.communicate()
    assert all(EncodingCache(tmp_path).get(str(number)) for number in range(5))
