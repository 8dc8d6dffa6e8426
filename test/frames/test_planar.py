import cv2
import numpy as np
import pytest

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames import Kind, caveat, decode, kind_of
from test.frames.cameras import COLOURS, PLANAR, QUARTERS, centres, image, planar, sensor_values
from test.pictures import COFFEE


def photo(height):
    return cv2.resize(COFFEE, (192, height))


@pytest.mark.parametrize('encoding', PLANAR)
@pytest.mark.parametrize('layout', [{}, {'step': 48}, {'rows': 32}, {'step': 64, 'rows': 32}])
def test_every_planar_encoding_decodes_to_the_original_colours(encoding, layout):
    message = planar(QUARTERS, encoding, **layout)
    rgb = decode(message)
    assert (rgb.shape, rgb.flags.c_contiguous) == (QUARTERS.shape, True)
    assert np.abs(centres(rgb) - COLOURS).max() <= 2
    assert (kind_of(message), caveat(message)) == (Kind.COLOUR, '')


@pytest.mark.parametrize('encoding', ['nv21', 'nv16', 'nv24', 'nv42', 'yuv420p', 'yuv444p'])
def test_a_photo_that_ffmpeg_converted_comes_back(encoding):
    av = pytest.importorskip('av')
    rgb, encoder = photo(128), av.CodecContext.create('rawvideo', 'w')
    encoder.width, encoder.height, encoder.pix_fmt = 192, 128, encoding
    [packet] = encoder.encode(av.VideoFrame.from_ndarray(rgb, 'rgb24').reformat(format=encoding))
    message = image(rgb[..., 0], encoding, (192, 128), data=bytes(packet))
    assert np.abs(decode(message) - rgb.astype(int)).mean() < 4


@pytest.mark.parametrize('encoding', ['nv12', 'i420'])
@pytest.mark.parametrize('fill', [0, 128])
@pytest.mark.parametrize(
    ('height', 'rows', 'step'),
    [(1080, 1088, 192), (720, 736, 192), (720, 768, 256), (360, 380, 192)],
)
def test_padded_planes_are_told_from_a_padded_end(encoding, fill, height, rows, step):
    rgb = photo(height)
    planes = planar(rgb, encoding, step=step, rows=rows, fill=fill)
    end = planar(rgb, encoding, step=step, spare=step * (rows - height) * 3 // 2, fill=fill)
    assert len(planes.data) == len(end.data)
    expected = decode(planar(rgb, encoding))
    assert np.array_equal(decode(planes), expected)
    assert np.array_equal(decode(end), expected)


@pytest.mark.parametrize('encoding', ['nv12', 'yv12'])
@pytest.mark.parametrize('layout', [{'page': 4096}, {'rows': 368, 'spare': 8192}, {'spare': 100}])
def test_planes_and_buffers_may_be_rounded_up_in_bytes(encoding, layout):
    message = planar(photo(360), encoding, fill=99, **layout)
    assert np.array_equal(decode(message), decode(planar(photo(360), encoding)))


def test_the_last_plane_may_lack_its_padding():
    message = planar(photo(360), 'nv12', rows=368, step=256)
    message.data = message.data[: 256 * (368 + 179) + 192]
    assert np.array_equal(decode(message), decode(planar(photo(360), 'nv12')))


@pytest.mark.parametrize('layout', [{'rows': 128}, {'spare': 8 * 96}])
def test_a_picture_with_no_edges_across_is_told_by_the_seam(layout):
    halves = COLOURS[:1].repeat(120, axis=0).repeat(32, axis=1)
    assert (
        np.abs(decode(planar(halves, 'nv12', fill=128, **layout)) - halves.astype(int)).max() <= 2
    )


def test_a_layout_that_cannot_be_told_is_refused():
    noise = np.random.default_rng(0).integers(0, 256, (192, 64), np.uint8)
    with pytest.raises(BadFrameError, match=r'needs 11520 bytes, but it holds 12288.*rgb8'):
        decode(image(noise, 'nv12', (64, 120)))


def test_a_frame_with_no_room_for_chroma_is_refused():
    message = image(QUARTERS[..., 0], 'i420', (32, 1), data=bytes(20))
    assert caveat(message) == ''
    with pytest.raises(BadFrameError, match='pairs'):
        decode(message)


def test_packed_yuv_under_a_planar_label_is_refused():
    message = image(sensor_values(photo(360), 'yuyv'), 'nv12', (192, 360), step=192)
    with pytest.raises(BadFrameError, match=r'needs 103680 bytes.*holds 138240'):
        decode(message)
