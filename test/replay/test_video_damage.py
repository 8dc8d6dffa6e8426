import av
import numpy as np
import pytest

from axvlm_ros.errors import BadFrameError, NoFrameError
from axvlm_ros.frames import decode
from axvlm_ros.replay.sources import open_source
from benchmarks import mutate_videos
from benchmarks.mutation import FAULTS
from test.replay.test_video_files import STEADY, UNEVEN, shown
from test.replay.videos import decoded, numbered, panning, write_count, write_video


def packet_bytes(path):
    with av.open(str(path)) as file:
        return [bytes(packet) for packet in file.demux()]


def refused(path, pictures):
    """The frames whose times give an error. Every other time must give its own picture."""
    numbers = []
    with open_source(path) as video:
        for number, picture in enumerate(pictures):
            try:
                frame = video.frame('', video.locate('', number / 10 + 0.05, 2.0))
                assert np.array_equal(decode(frame.message()), picture), number
            except (BadFrameError, NoFrameError):
                numbers.append(number)
    return numbers


@pytest.mark.parametrize(
    ('name', 'options', 'packet', 'lost'),
    [
        ('closed.mp4', {}, 17, range(17, 24)),
        ('key.mp4', {}, 12, range(12, 24)),
        ('open.mp4', {'x264': 'open-gop=1'}, 13, range(13, 24)),
        ('h264.avi', {}, 17, range(12, 24)),
        ('mpeg4.mp4', {'codec': 'mpeg4'}, 13, range(13, 27)),
        ('av1.mp4', {'codec': 'libsvtav1'}, 12, range(12, 24)),
    ],
)
def test_a_damaged_packet_spoils_the_frames_up_to_the_next_key_frame(
    name, options, packet, lost, tmp_path
):
    path = write_video(tmp_path / name, panning(30), STEADY[:30], **options)
    pictures, sound = decoded(path), packet_bytes(path)[packet]
    half = len(sound) // 2
    path.write_bytes(path.read_bytes().replace(sound, sound[:-half] + b'\xff' * half))
    assert refused(path, pictures) == list(lost)


def test_a_packet_that_gives_no_picture_is_damage(tmp_path):
    path = write_video(tmp_path / 'clip.mp4', panning(30), STEADY[:30], codec='libx265')
    pictures, sound = decoded(path), packet_bytes(path)[13]
    filler = sound[:4] + bytes([38 << 1]) + sound[5:]
    path.write_bytes(path.read_bytes().replace(sound, filler))
    assert refused(path, pictures) == list(range(13, 24))


def test_an_mpeg4_frame_that_is_not_coded_repeats_the_picture(tmp_path):
    path = write_video(tmp_path / 'clip.mp4', [numbered(1)] * 4, STEADY[:4], codec='mpeg4')
    pictures, sound = decoded(path), packet_bytes(path)[2]
    not_coded = sound[:5] + bytes([sound[5] & ~1]) + sound[6:]  # The bit vop_coded.
    path.write_bytes(path.read_bytes().replace(sound, not_coded))
    assert len(decoded(path)) < len(pictures)
    assert refused(path, [pictures[0], pictures[0], *pictures[2:]]) == []


def test_damage_that_an_edit_list_hides_spoils_what_builds_on_it(tmp_path):
    path = write_video(tmp_path / 'clip.mp4', panning(30), range(-600, 2400, 100))
    pictures, sound = decoded(path), packet_bytes(path)[1]
    half = len(sound) // 2
    path.write_bytes(path.read_bytes().replace(sound, sound[:-half] + b'\xff' * half))
    assert refused(path, pictures) == list(range(6))


def test_a_bit_that_no_decoder_notices_fails_matroskas_checksum(tmp_path):
    options = {'codec': 'mjpeg', 'cluster_time_limit': '450'}
    path = write_video(tmp_path / 'clip.mkv', panning(20), STEADY[:20], **options)
    pictures, sound = decoded(path), packet_bytes(path)[10]
    table = sound.index(b'\xff\xdb') + 5
    path.write_bytes(path.read_bytes().replace(sound, sound[:table] + b'\7' + sound[table + 1 :]))
    assert {10} <= set(refused(path, pictures)) <= set(range(5, 15))


@pytest.mark.parametrize(
    ('name', 'options', 'marker', 'lost'),
    [
        ('clip.webm', {'codec': 'libvpx', 'cluster_time_limit': '350'}, b'\x1fC\xb6u', 23),
        ('clip.mp4', {'movflags': 'frag_keyframe+empty_moov+delay_moov'}, b'moof', 23),
        ('clip.avi', {'codec': 'mjpeg'}, b'00dc', 29),
    ],
)
def test_frames_that_the_demuxer_passes_over_are_lost(name, options, marker, lost, tmp_path):
    path = write_video(tmp_path / name, panning(30), STEADY[:30], **options)
    pictures, data = decoded(path), path.read_bytes()
    at = data.rindex(marker, 0, data.index(packet_bytes(path)[17]))
    path.write_bytes(data[:at] + b'junk' + data[at + 4 :])
    numbers = refused(path, pictures)
    assert (numbers[0] >= 5, 17 in numbers, numbers[-1]) == (True, True, lost)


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


def test_seeded_mutations_give_no_fault_and_pass_no_checksum():
    tally = mutate_videos.run(0, range(24), ['h264.mkv'])
    assert tally.details(*FAULTS, mutate_videos.SILENT, mutate_videos.WARNED) == []
    assert tally.counts[mutate_videos.REFUSED] > 5
