from types import SimpleNamespace

import numpy as np
import pytest

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames import Kind, caveat, decode, kind_of
from axvlm_ros.frames.messages import size_of
from axvlm_ros.frames.overrides import check_overrides, overrule
from test.frames.cameras import (
    COLOURS,
    QUARTERS,
    centres,
    compressed,
    image,
    sensor_values,
    transported,
    zstd,
)

GREY = QUARTERS[..., 0].astype(np.uint16)
THERMAL = np.tile(np.repeat([29_300, 30_700], 16).astype(np.uint16), (24, 1))
PNG = compressed(THERMAL, 'PNG', '16UC1; png compressed ')


def test_unset_values_and_video_leave_the_message_itself():
    video = SimpleNamespace(format='h264', data=b'\0\0\0\1\x67\x42\0\x1e')
    assert overrule(PNG, '', 0) is PNG
    assert overrule(video, 'mono16', 12) is video


@pytest.mark.parametrize(
    'message',
    [
        image(THERMAL, '16UC1'),
        zstd(image(THERMAL, '16UC1')),
        image(THERMAL, '16UC1', data=PNG.data),
        PNG,
        SimpleNamespace(format='16UC1; compressedDepth png', data=bytes(12) + PNG.data),
    ],
    ids=['raw', 'zstd', 'png in an Image', 'png', 'compressedDepth'],
)
def test_a_thermal_camera_labelled_as_depth_is_read_as_mono16(message):
    thermal = overrule(message, 'mono16', 0)
    assert decode(thermal)[0, [0, -1], 0].tolist() == [0, 255]
    assert (kind_of(thermal), size_of(thermal)) == (Kind.MONO, (32, 24))
    with pytest.raises(BadFrameError, match=r'depth.*camera\.NAME\.encoding to mono16'):
        decode(overrule(message, '', 14))


@pytest.mark.parametrize(
    ('encoding', 'label'), [('rgb8', 'bgr8'), ('bgr8', 'rgb8'), ('bayer_grbg8', 'mono8')]
)
@pytest.mark.parametrize('codec', ['', 'jpeg', 'png', 'tiff'])
def test_a_wrong_label_is_mended_on_the_raw_and_the_compressed_topic(encoding, label, codec):
    raw = image(sensor_values(QUARTERS, encoding), label)
    message = transported(QUARTERS, encoding, codec, label) if codec else raw
    assert np.abs(centres(decode(message)) - COLOURS).max() > 100
    mended = overrule(message, encoding, 0)
    assert np.abs(centres(decode(mended)) - COLOURS).max() <= 12
    assert (kind_of(mended), caveat(mended)) == (Kind.COLOUR, '')


@pytest.mark.parametrize('encoding', ['rgb8', 'bgr8', 'yuyv'])
def test_a_file_that_names_no_source_keeps_its_colours(encoding):
    assert np.array_equal(
        decode(overrule(compressed(QUARTERS, 'PNG', 'png'), encoding, 0)), QUARTERS
    )


@pytest.mark.parametrize(
    'message',
    [
        image(GREY, 'mono16'),
        zstd(image(GREY, 'mono16')),
        compressed(GREY, 'PNG', 'png'),
        image(GREY.repeat(3, axis=1), 'bgr16'),
        image(GREY, 'bayer_rggb16'),
    ],
    ids=range(5),
)
def test_bit_depth_keeps_a_dim_scene_dim(message):
    assert centres(decode(message))[..., 0].tolist() == [[220, 30], [20, 240]]
    assert centres(decode(overrule(message, '', 10)))[..., 0].tolist() == [[55, 7], [5, 60]]


def test_bit_depth_clips_what_is_beyond_it_unless_the_data_is_msb_aligned():
    assert (decode(overrule(image(GREY * 4 + 4097, 'mono16'), '', 12)) == 255).all()
    aligned = decode(overrule(image(GREY * 16 << 4, 'mono16'), '', 12))
    assert np.abs(aligned[..., 0] - GREY.astype(int)).max() <= 1


@pytest.mark.parametrize('values', [('', 0), ('', 12), (' MONO16', 14), ('nv24', 0), ('rgb8', 8)])
def test_sound_values_pass(values):
    assert check_overrides(*values) == ''


@pytest.mark.parametrize(
    ('encoding', 'bit_depth', 'reason'),
    [
        ('16UC1', 0, 'mono16'),
        ('thermal', 0, "not 'thermal'"),
        ('', 7, '8 to 16'),
        ('', 17, '8 to 16'),
        ('rgb8', 12, 'rgb8 has 8 bits'),
    ],
)
def test_wrong_values_are_named(encoding, bit_depth, reason):
    assert reason in check_overrides(encoding, bit_depth)
