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
