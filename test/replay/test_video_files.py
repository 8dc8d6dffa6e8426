import itertools
import os
import random
import struct
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest

from axvlm_ros.errors import BadFrameError, NoFrameError
from axvlm_ros.frames import decode
from axvlm_ros.replay import frame_at
from axvlm_ros.replay.media import video_index, video_pass, video_pool
from axvlm_ros.replay.sampling import sample_frames
from axvlm_ros.replay.sources import open_source
from test.replay.videos import (
    decoded,
    number_of,
    numbered,
    panning,
    remux,
    write_count,
    write_video,
)

STEADY = list(range(0, 8000, 100))
# Dense, then sparse, then dense, so that the mean rate misses in both directions.
UNEVEN = list(itertools.accumulate([0, *[10] * 25, *[900, 3000] * 15, *[20] * 24]))


def shown(video, seconds):
    return number_of(decode(video.frame('', video.locate('', seconds, 2.0)).message()))


@pytest.fixture
def work(monkeypatch):
    """Each container that is opened for decoding, and each packet that is decoded."""
    work = SimpleNamespace(containers=[], packets=[])

    def open_container(path):
        work.containers.append(video_index.open_container(path))
        return work.containers[-1]

    def read(self, number, real=video_pass.Pass._read):
        work.packets.append(number)
        return real(self, number)

    monkeypatch.setattr(video_pass, 'open_container', open_container)
    monkeypatch.setattr(video_pass.Pass, '_read', read)
    return work


def count_open(containers):
    return sum(len(container.streams) for container in containers)


def assert_reads_as(path, pictures):
    count = len(pictures)
    with open_source(path) as video:
        assert (len(video.times('')), video.warnings) == (count, [])
        for number in [*range(count - 1, 0, -4), *range(count)]:
            picture = decode(video.frame('', number).message())
            assert np.array_equal(picture, pictures[number]), number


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


@pytest.mark.parametrize(
    ('name', 'options'),
    [
        ('open.mp4', {'x264': 'open-gop=1:ref=4'}),
        ('open.avi', {'x264': 'open-gop=1:ref=4'}),
        ('refresh.mp4', {'x264': 'intra-refresh=1:bframes=0:keyint=16'}),
        ('fragments.mp4', {'movflags': 'frag_keyframe+empty_moov'}),
        ('stream.mkv', {'live': '1'}),
        ('h265.mov', {'codec': 'libx265'}),
        ('mpeg4.avi', {'codec': 'mpeg4'}),
        ('vp8.webm', {'codec': 'libvpx'}),
        ('vp9.webm', {'codec': 'libvpx-vp9'}),
        ('av1.mp4', {'codec': 'libsvtav1'}),
    ],
)
def test_any_frame_is_the_one_that_decoding_from_the_start_gives(name, options, tmp_path):
    path = write_video(tmp_path / name, panning(30), STEADY[:30], **options)
    assert_reads_as(path, decoded(path))


def test_b_frames_that_were_given_their_times_of_decoding_show_in_order(tmp_path):
    """As after `ffmpeg -i camera.h264 -c copy`."""

    def retime(packets):
        for number, packet in enumerate(packets):
            packet.pts = packet.dts = number * 100
        return packets

    path = write_count(tmp_path / 'a.mkv', STEADY[:20])
    assert_reads_as(remux(path, tmp_path / 'b.mp4', retime), decoded(path))


def write_growing(tmp_path):
    """It doubles its width after 14 frames. Gives its path and its pictures."""
    small = write_video(tmp_path / 'a.avi', panning(14), STEADY[:14], x264='bframes=0')
    wide = [np.hstack([each, each]) for each in panning(14)]
    large = write_video(tmp_path / 'b.avi', wide, STEADY[:14], x264='bframes=0')

    def append(packets):
        with av.open(str(large)) as file:
            packets += list(file.demux())[:-1]
        for number, packet in enumerate(packets):
            packet.pts = packet.dts = number
        return packets

    return remux(small, tmp_path / 'both.avi', append), decoded(small) + decoded(large)


def test_a_video_may_change_its_size(tmp_path):
    assert_reads_as(*write_growing(tmp_path))


def test_a_video_that_starts_late_counts_from_its_start(tmp_path):
    with open_source(write_count(tmp_path / 'clip.mkv', range(60_000, 60_900, 100))) as video:
        assert [shown(video, seconds) for seconds in (0, 0.35)] == [0, 3]


def test_a_video_that_starts_at_an_open_key_frame_starts_with_its_first_whole_frame(tmp_path):
    path = write_count(tmp_path / 'a.mkv', STEADY[:20], codec='libx265')
    assert_reads_as(remux(path, tmp_path / 'b.mkv', lambda all_: all_[9:]), decoded(path)[12:])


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


def test_two_readers_at_different_places_each_decode_the_video_once(tmp_path, work):
    with open_source(write_count(tmp_path / 'clip.mp4')) as video:
        count = len(video.times(''))
        for ahead in range(count + 30):
            for number in {ahead, ahead - 30} & set(range(count)):
                assert number_of(decode(video.frame('', number).message())) == number
    assert count < len(work.packets) <= 2 * count
    assert len(work.containers) == 2


@pytest.mark.parametrize('name', ['clip.mp4', 'clip.mkv'])
def test_a_moment_is_decoded_from_its_key_frame(name, tmp_path, work):
    assert frame_at(write_count(tmp_path / name), None, 6.15, 2.0).seconds == 6.1
    assert set(work.packets) < set(range(60, 72))


def test_sampling_skips_to_key_frames_in_one_open_file(tmp_path, work):
    with open_source(write_count(tmp_path / 'clip.mp4')) as video:
        assert [shown(video, seconds) for seconds in (0, 2.4, 4.8, 7.2)] == [0, 24, 48, 72]
    assert len(work.packets) <= 16
    assert len(work.containers) == 1


def test_many_open_videos_hold_few_decoders(tmp_path, work):
    path = write_count(tmp_path / 'clip.mp4', STEADY[:9])
    with ExitStack() as cleanup:
        videos = [cleanup.enter_context(open_source(path)) for _ in range(7)]
        assert [shown(video, 0.5) for video in videos] == [5] * 7
        assert count_open(work.containers) == 4
    assert not count_open(work.containers)


def test_large_pictures_leave_room_for_one_decoder(tmp_path, work, monkeypatch):
    monkeypatch.setattr(video_pool, 'MAX_PICTURE_BYTES', 64 * 128 * 3 // 2)
    path, pictures = write_growing(tmp_path)
    with open_source(path) as first, open_source(path) as second:
        for video, number, decoders in [
            (first, 3, 1),
            (second, 5, 2),
            (first, 20, 1),
            (first, 3, 1),
        ]:
            assert np.array_equal(decode(video.frame('', number).message()), pictures[number])
            assert count_open(work.containers) == decoders


def test_pictures_that_grow_beyond_the_limit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(video_pass, 'MAX_PICTURE_BYTES', 64 * 64 * 3 // 2)
    path, pictures = write_growing(tmp_path)
    with open_source(path) as video:
        with pytest.raises(BadFrameError, match='grown beyond the limit'):
            video.frame('', 20).message()
        assert np.array_equal(decode(video.frame('', 3).message()), pictures[3])


def test_a_picture_of_over_50_mb_is_refused_at_once(tmp_path):
    with av.open(str(tmp_path / 'deep.mkv'), 'w') as file:
        stream = file.add_stream('libx264', rate=10, options={'preset': 'ultrafast'})
        stream.width, stream.height, stream.pix_fmt = 4096, 2160, 'yuv444p10le'
        frame = av.VideoFrame(4096, 2160, stream.pix_fmt)
        for plane in frame.planes:
            plane.update(bytes(plane.buffer_size))
        file.mux(stream.encode(frame) + stream.encode())
    with pytest.raises(BadFrameError, match=r'4096x2160, at 53 MB a picture.* 50 MB'):
        open_source(tmp_path / 'deep.mkv')


def test_any_name_is_only_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = Path(os.fsdecode(b'concat:\xff%d.mp4'))
    with open_source(write_count(tmp_path / 'clip.mp4', STEADY[:3]).rename(name)) as video:
        assert shown(video, 0.2) == 2


def test_a_video_over_the_limit_is_refused_at_once(tmp_path):
    path = write_count(tmp_path / 'clip.avi', [0], codec='mjpeg')
    data = path.read_bytes().replace(struct.pack('<II', 64, 32), struct.pack('<II', 8000, 8000))
    sizes = struct.pack('>BHH', 8, 32, 64), struct.pack('>BHH', 8, 8000, 8000)
    path.write_bytes(data.replace(*sizes))
    with pytest.raises(BadFrameError, match='36 megapixels'):
        open_source(path)
