import os

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from axvlm_ros.cli.main import app
from axvlm_ros.errors import VlmError
from axvlm_ros.replay.playing import open_playback
from test.pictures import BLUE, GREEN, RED, plain
from test.replay.recordings import image, write_mcap
from test.replay.videos import number_of, numbered, write_count, write_video


def frames(*sources, topic=None):
    with open_playback(sources, topic, 0.4) as source:
        return list(source.frames())


def test_a_folders_pictures_are_held_in_the_order_of_their_numbers(tmp_path):
    for name, colour in {'f10.png': BLUE, 'f2.PNG': GREEN, 'f1.bmp': RED}.items():
        Image.fromarray(plain(colour)).save(tmp_path / name)
    (tmp_path / 'notes.txt').touch()
    shown = frames(tmp_path)
    assert [tuple(frame.content[0, 0]) for frame in shown] == [RED, RED, GREEN, GREEN, BLUE, BLUE]
    assert [frame.seconds for frame in shown] == pytest.approx([0, 0.2, 0.4, 0.6, 0.8, 1])


def test_a_huge_photo_shrinks_to_a_cameras_size(tmp_path):
    Image.new('RGB', (3840, 960)).save(tmp_path / 'wide.jpg')
    assert frames(tmp_path / 'wide.jpg')[0].content.shape == (480, 1920, 3)


@pytest.mark.parametrize(('name', 'codec'), [('clip.avi', 'MJPG'), ('clip.mp4', 'mp4v')])
def test_a_video_keeps_its_rate_and_colours(name, codec, tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / name), cv2.VideoWriter.fourcc(*codec), 4, (64, 48))
    for colour in (RED, GREEN, BLUE):
        writer.write(plain(colour[::-1]))
    writer.release()
    shown = frames(tmp_path / name, topic='front')
    assert [(s.topic, s.seconds) for s in shown] == [('front', 0), ('front', 0.25), ('front', 0.5)]
    assert np.allclose([frame.content[24, 32] for frame in shown], [RED, GREEN, BLUE], atol=12)


def test_videos_play_upright_one_after_another_on_their_own_times(tmp_path):
    uneven = write_count(tmp_path / 'uneven.mkv', [0, 100, 200, 900, 1000])
    stored = np.rot90(numbered(5), -1)
    shown = frames(uneven, write_video(tmp_path / 'phone.mp4', [stored], [0], rotation=90))
    assert [number_of(frame.content) for frame in shown] == [0, 1, 2, 3, 4, 5]
    assert [frame.seconds for frame in shown[:5]] == pytest.approx([0, 0.1, 0.2, 0.9, 1])
    assert 1 < shown[5].seconds < 1.3


def test_a_video_plays_on_through_damage(tmp_path):
    path = write_count(tmp_path / 'clip.avi', range(0, 900, 100), codec='mjpeg')
    data = path.read_bytes()
    start = data.index(b'\xff\xd8', len(data) - 1500)
    end = data.index(b'\xff\xd9', start)
    path.write_bytes(data[:start] + bytes(end - start) + data[end:])
    numbers = [number_of(frame.content) for frame in frames(path)]
    assert (len(numbers), numbers[-1]) == (8, 8)


def test_a_name_that_would_crash_opencv_is_refused(tmp_path):
    path = write_count(tmp_path / 'clip.mp4', [0]).rename(tmp_path / os.fsdecode(b'\xff.mp4'))
    with pytest.raises(VlmError, match='is not UTF-8'):
        frames(path)


def test_a_bags_cameras_play_in_step_or_one_alone(tmp_path):
    times = [('/a', 0), ('/b', 1), ('/a', 2)]
    bag = write_mcap(tmp_path / 'bag', [(*time, image(plain(RED))) for time in times])
    assert [(frame.topic, frame.seconds) for frame in frames(bag)] == times
    assert [frame.topic for frame in frames(bag, topic='b')] == ['/b']


@pytest.mark.parametrize(
    ('content', 'words'),
    [(None, 'No such file'), (b'hello', 'not a picture'), (b'\0\0\0\x18ftypisom', 'be decoded')],
)
def test_what_cannot_be_shown_is_refused(content, words, tmp_path):
    if content:
        (tmp_path / 'source').write_bytes(content)
    with pytest.raises(VlmError, match=words):
        frames(tmp_path / 'source')


def test_a_mistyped_later_path_is_refused_before_anything_plays(tmp_path):
    Image.fromarray(plain(RED)).save(tmp_path / 'a.png')
    sources = [tmp_path / 'a.png', tmp_path / 'typo.png']
    with pytest.raises(VlmError, match='typo'), open_playback(sources, None, 1):
        pass


def test_a_hold_too_long_to_count_is_refused():
    result = CliRunner().invoke(app, ['play', 'a.png', '--hold', '1e30'], catch_exceptions=False)
    assert (result.exit_code, 'Invalid value' in result.output) == (2, True)
