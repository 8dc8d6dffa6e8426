from io import BytesIO
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from axvlm_ros.dispatch import Scene
from axvlm_ros.engine import Header
from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames import as_rgb
from axvlm_ros.frames import blindness as module
from test.dispatch.fakes import message_of
from test.pictures import ASTRONAUT, CAT, COFFEE, plain, square

SIZES = [(2, 2), (64, 48), (640, 480), (1920, 1080)]


def blindness(picture):
    return module.blindness(message_of(picture), picture)


def noisy(picture, sigma, channels=3):
    noise = np.random.default_rng(0).normal(0, sigma, (*picture.shape[:2], channels))
    return (picture + noise).round().clip(0, 255).astype(np.uint8)


def through_jpeg(picture):
    Image.fromarray(picture).save(file := BytesIO(), 'JPEG', quality=60)
    return np.asarray(Image.open(file))


@pytest.mark.parametrize('size', SIZES)
@pytest.mark.parametrize(('level', 'fault'), [(0, 'black'), (16, 'black'), (255, 'burnt out')])
def test_a_flat_black_or_white_frame_is_blind_at_any_size(size, level, fault):
    assert blindness(plain((level,) * 3, *size)) == fault


@pytest.mark.parametrize('size', SIZES[1:])
@pytest.mark.parametrize(('level', 'sigma'), [(4, 2), (12, 6), (38, 3), (40, 20)])
@pytest.mark.parametrize('channels', [1, 3])
def test_the_dark_noise_of_a_covered_lens_is_blind(size, level, sigma, channels):
    covered = noisy(plain((level,) * 3, *size), sigma, channels)
    assert (blindness(covered), blindness(through_jpeg(covered))) == ('black', 'black')


def test_hot_pixels_a_lamp_and_burnt_in_text_do_not_hide_a_covered_lens():
    covered = plain((5, 5, 5), 640, 480)
    covered[::97, ::89] = covered[200:215, 300:315] = 255
    covered[10:45, 10:400:2] = covered[440:470, 400:630:2] = 255
    assert blindness(covered) == 'black'


def test_letterbox_bars_do_not_hide_a_burnt_out_frame():
    frame = plain((0, 0, 0), 640, 480)
    frame[60:420] = 255
    assert blindness(frame) == 'burnt out'


@pytest.mark.parametrize(('encoding', 'step', 'size'), [('yuyv', 128, 6144), ('nv12', 64, 4608)])
def test_a_yuv_buffer_that_was_never_filled_is_blind_though_it_is_green(encoding, step, size):
    layout = {'height': 48, 'width': 64, 'step': step, 'is_bigendian': 0}
    message = SimpleNamespace(header=Header(), encoding=encoding, data=bytes(size), **layout)
    with pytest.raises(BadFrameError, match='all zeros'):
        Scene([message], detect_blind=True).pictures()


@pytest.mark.parametrize(
    'colour', [(255, 0, 0), (0, 0, 128), (255, 255, 0), (64, 64, 64), (225, 225, 225)]
)
@pytest.mark.parametrize('sigma', [0, 4])
def test_a_plain_colour_is_not_blind(colour, sigma):
    assert blindness(noisy(plain(colour), sigma)) == ''


def test_a_dark_grey_with_no_noise_is_a_plain_colour():
    assert blindness(plain((40, 40, 40))) == ''


@pytest.mark.parametrize('photo', [CAT, COFFEE, ASTRONAUT, square((0, 0, 0))], ids=range(4))
def test_a_dim_or_washed_out_scene_is_not_blind(photo):
    assert blindness(noisy(photo / 10, 2)) == ''
    assert blindness(noisy(230 + photo / 10, 2)) == ''


def test_no_real_photo_or_corridor_frame_is_blind_even_at_a_tenth_of_the_light(test_data):
    files = [*test_data.glob('corridor/*.jpg'), *test_data.glob('coco/images/*.jpg')]
    assert len(files) > 100
    for file in files:
        photo = as_rgb(file)
        assert (file.name, blindness(photo), blindness(noisy(photo / 10, 2))) == (file.name, '', '')


def mono16_scene(pixels):
    height, width = pixels.shape
    layout = {'height': height, 'width': width, 'step': 2 * width, 'is_bigendian': 0}
    data = pixels.astype('<u2').tobytes()
    message = SimpleNamespace(header=Header(), encoding='mono16', data=data, **layout)
    return Scene([message], detect_blind=True)


@pytest.mark.parametrize('black_level', [64, 256, 4096])
def test_a_covered_16_bit_camera_is_blind_though_its_noise_is_stretched(black_level):
    noise = np.random.default_rng(0).normal(black_level, 6, (240, 320))
    with pytest.raises(BadFrameError, match='blind'):
        mono16_scene(noise).pictures()
    assert mono16_scene(noise + CAT[:240, :320, 0]).pictures()
