import numpy as np
import pytest
from PIL import Image

from axvlm_ros.errors import BadFrameError, BadRequestError
from axvlm_ros.frames import as_rgb
from axvlm_ros.frames.pictures import pixel_count
from test.dispatch.fakes import PixelVlm
from test.frames.cameras import QUARTERS

GREY = QUARTERS[..., 0]


def test_a_path_a_pillow_image_and_an_array_agree(tmp_path):
    path = tmp_path / 'photo.jpg'
    Image.fromarray(QUARTERS).save(path, 'PNG')
    mirrored_twice = np.flip(QUARTERS[:, ::-1].copy(), axis=1)
    for picture in (path, str(path), Image.fromarray(QUARTERS).quantize(), mirrored_twice):
        rgb = as_rgb(picture)
        assert np.array_equal(rgb, QUARTERS)
        assert rgb.flags.c_contiguous


def test_a_phone_photo_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(QUARTERS)).save(tmp_path / 'photo.png', exif=exif)
    assert np.array_equal(as_rgb(tmp_path / 'photo.png'), QUARTERS)


@pytest.mark.parametrize(
    'wrap', [np.asarray, Image.fromarray, lambda rgba: rgba.astype(np.uint16) * 257]
)
def test_transparency_shows_white(wrap):
    rgba = np.dstack([QUARTERS, np.full_like(GREY, 255)])
    rgba[:12, :, 3] = 0
    rgb = as_rgb(wrap(rgba))
    assert (rgb[:12] == 255).all()
    assert np.array_equal(rgb[12:], QUARTERS[12:])


@pytest.mark.parametrize(
    'picture',
    [GREY, GREY[..., None], Image.fromarray(GREY), Image.fromarray(GREY.astype(np.uint16) * 257)],
)
def test_grey_of_any_depth_fills_three_channels(picture):
    assert np.array_equal(as_rgb(picture), QUARTERS[..., [0, 0, 0]])


@pytest.mark.parametrize(
    ('picture', 'message'),
    [
        (QUARTERS / 255, 'not float64'),
        (QUARTERS.transpose(2, 0, 1), 'channels last'),
        (QUARTERS[:0], 'empty'),
        (np.broadcast_to(np.uint8(0), (9000, 9000, 3)), '64 megapixels'),
        (Image.new('1', (9000, 9000)), '64 megapixels'),
        (None, 'not NoneType'),
        ('no/such.jpg', 'no/such.jpg.*No such file'),
        (__file__, 'not a picture'),
    ],
)
def test_what_is_not_a_picture_is_refused(picture, message):
    with pytest.raises(BadFrameError, match=message):
        as_rgb(picture)


def test_pixels_are_counted_without_decoding(tmp_path):
    Image.new('1', (8000, 6000)).save(tmp_path / 'big.png')
    (tmp_path / 'cut.png').write_bytes((tmp_path / 'big.png').read_bytes()[:200])
    pictures = tmp_path / 'cut.png', Image.new('L', (3, 2)), np.zeros((4, 5, 3), np.uint8)
    assert list(map(pixel_count, pictures)) == [48_000_000, 6, 20]
    with pytest.raises(BadRequestError, match='192 megapixels together'):
        PixelVlm().ask([tmp_path / 'cut.png'] * 4)
