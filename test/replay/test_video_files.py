import itertools
import os
import random
import struct
from contextlib import ExitStack

import cv2
import numpy as np
import pytest

from axvlm_ros.errors import BadFrameError, NoFrameError
from axvlm_ros.frames import decode
from axvlm_ros.replay import frame_at
from axvlm_ros.replay.sampling import sample_frames
from axvlm_ros.replay.sources import open_source
from test.replay.videos import number_of, numbered, write_count, write_video

STEADY = list(range(0, 8000, 100))
# Dense, then sparse, then dense, so that the mean rate misses in both directions.
UNEVEN = list(itertools.accumulate([0, *[10] * 25, *[900, 3000] * 15, *[20] * 24]))


def shown(video, seconds):
    return number_of(decode(video.frame('', video.locate('', seconds, 2.0)).message()))


@pytest.fixture
def captures(monkeypatch):
    """Every cv2.VideoCapture, with how often it decoded and sought."""
    captures = []

    class Counting:
        def __init__(self, *arguments, real=cv2.VideoCapture):
            self.real, self.grabs, self.seeks = real(*arguments), 0, 0
            captures.append(self)

        def grab(self):
            self.grabs += 1
            return self.real.grab()

        def set(self, name, value):
            self.seeks += name == cv2.CAP_PROP_POS_MSEC
            return self.real.set(name, value)

        def __getattr__(self, name):
            return getattr(self.real, name)

    monkeypatch.setattr(cv2, 'VideoCapture', Counting)
    return captures


@pytest.mark.parametrize(
    ('name', 'times', 'options'),
    [
        ('clip.mp4', UNEVEN, {}),
        ('clip.mkv', UNEVEN, {}),
        ('clip.avi', STEADY, {}),
        ('clip.avi', [100 * (n + n // 7 * 3) for n in range(80)], {'codec': 'mjpeg'}),
    ],
)
def test_a_time_gives_the_frame_that_shows_then_in_any_order(name, times, options, tmp_path):
    with open_source(write_count(tmp_path / name, times, **options)) as video:
        for number in random.Random(0).sample(range(79), 20):
            assert shown(video, times[number] / 1000) == number
            assert shown(video, times[number + 1] / 1000 - 1e-6) == number
        assert video.times('').tolist() == [time * 10**6 for time in times]
        assert shown(video, times[-1] / 1000) == 79
        assert (video.is_truncated, video.warnings) == (False, [])
        with pytest.raises(NoFrameError, match='The video ends before'):
            shown(video, times[-1] / 1000 + 1)


def test_a_video_that_an_edit_list_trims_starts_where_a_player_starts_it(tmp_path):
    path = write_count(tmp_path / 'clip.mp4')
    data = bytearray(path.read_bytes())
    [scale] = struct.unpack_from('>I', data, data.index(b'mdhd') + 16)
    entry = data.index(b'elst') + 12
    length, start = struct.unpack_from('>II', data, entry)
    struct.pack_into('>II', data, entry, length * 5 // 8, start + 3 * scale)
    path.write_bytes(data)
    with open_source(path) as video:
        assert [shown(video, seconds) for seconds in (4, 0, 1.25)] == [70, 30, 42]
        assert not video.is_truncated


@pytest.mark.parametrize('rotation', [90, 180, 270])
def test_a_rotation_tag_is_followed(rotation, tmp_path):
    stored = np.rot90(numbered(5), -rotation // 90)
    path = write_video(tmp_path / 'phone.mp4', [stored], [0], rotation=rotation)
    picture = decode(frame_at(path, None, 0, 2.0).message())
    assert (picture.shape, number_of(picture)) == ((32, 64, 3), 5)


def test_a_frame_that_shows_for_long_is_sampled(tmp_path):
    with open_source(write_count(tmp_path / 'clip.mkv', [0, 100, 9000, 9950])) as video:
        assert sample_frames(video, '', 5, 2.0).tolist() == [0, 1, 3]


def test_two_readers_at_different_places_each_decode_the_video_once(tmp_path, captures):
    with open_source(write_count(tmp_path / 'clip.mp4')) as video:
        count = len(video.times(''))
        for ahead in range(count + 30):
            for number in {ahead, ahead - 30} & set(range(count)):
                assert number_of(decode(video.frame('', number).message())) == number
    assert sum(each.grabs for each in captures) <= 3 * count + 2
    assert sum(each.seeks for each in captures) == 0


def test_an_early_moment_needs_no_later_frame(tmp_path, captures):
    assert frame_at(write_count(tmp_path / 'clip.mp4'), None, 0.35, 2.0).seconds == 0.3
    assert sum(each.grabs for each in captures) < 10


def test_many_open_videos_hold_few_decoders(tmp_path, captures):
    path = write_count(tmp_path / 'clip.mp4', STEADY[:9])
    with ExitStack() as cleanup:
        videos = [cleanup.enter_context(open_source(path)) for _ in range(7)]
        assert [shown(video, 0.5) for video in videos] == [5] * 7
        assert sum(each.isOpened() for each in captures) <= 4
    assert not any(each.isOpened() for each in captures)


@pytest.mark.parametrize('fill', [b'', b'\0'])
@pytest.mark.parametrize('name', ['clip.mp4', 'clip.mkv', 'clip.avi'])
def test_a_cut_video_gives_only_frames_that_are_whole(name, fill, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (80, 32, 64, 3), np.uint8)
    pictures = [np.vstack([numbered(n), noise[n]]) for n in range(80)]
    muxer = {'movflags': 'faststart'} if name == 'clip.mp4' else {}
    path = write_video(tmp_path / name, pictures, STEADY, **muxer)
    data = path.read_bytes()
    with open_source(path) as video:
        whole = [decode(frame.message()) for frame in video.frames('', range(80))]
    kept = len(data) * 92 // 100
    path.write_bytes(data[:kept] + fill * (len(data) - kept))
    with open_source(path) as video:
        count = len(video.times(''))
        assert 60 < count < 78
        assert video.times('').tolist() == [time * 10**6 for time in STEADY[:count]]
        left = [decode(frame.message()) for frame in video.frames('', range(count))]
        np.testing.assert_array_equal(left, whole[:count])
        assert video.is_truncated
        with pytest.raises(NoFrameError, match=r'cut short at .* is lost'):
            shown(video, count / 10)


def test_a_video_that_changes_while_it_is_open_gives_no_other_frame(tmp_path):
    with open_source(write_count(tmp_path / 'clip.mkv', STEADY[:9])) as video:
        video.times('')
        write_count(tmp_path / 'clip.mkv', UNEVEN[:9])
        with pytest.raises(BadFrameError, match=r"clip.mkv' at 0.500 s cannot be decoded"):
            shown(video, 0.5)


def test_a_name_that_would_crash_opencv_is_refused(tmp_path):
    path = write_count(tmp_path / 'clip.mp4', [0]).rename(tmp_path / os.fsdecode(b'\xff.mp4'))
    with pytest.raises(BadFrameError, match='is not UTF-8'):
        open_source(path)
