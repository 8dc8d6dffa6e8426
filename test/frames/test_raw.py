import array
import contextlib
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames import Kind, caveat, decode, kind_of
from test.frames.cameras import BAYER, COLOURS, PLAIN, QUARTERS, YUV, centres, image, sensor_values

RGB8 = sensor_values(QUARTERS, 'rgb8')
RAMP = np.linspace(0, 1, 24 * 32).reshape(24, 32)


@pytest.mark.parametrize('encoding', [*PLAIN, *BAYER, *YUV, '8UC3', '8UC4'])
@pytest.mark.parametrize(('padding', 'big_endian'), [(0, False), (7, False), (6, True)])
def test_every_colour_encoding_decodes_to_the_original_colours(encoding, padding, big_endian):
    values = sensor_values(QUARTERS, encoding)
    message = image(values, encoding, padding=padding, big_endian=big_endian)
    rgb = decode(message)
    assert (rgb.shape, rgb.dtype) == (QUARTERS.shape, np.uint8)
    assert rgb.flags.c_contiguous
    assert rgb.flags.writeable
    assert np.abs(centres(rgb) - COLOURS).max() <= (2 if encoding in YUV else 0)
    assert (kind_of(message), caveat(message)) == (Kind.COLOUR, '')


@pytest.mark.parametrize('encoding', ['mono8', '8UC1', ' MONO8 '])
def test_grey_fills_all_three_channels(encoding):
    message = image(QUARTERS[..., 0], encoding, padding=3)
    assert np.array_equal(decode(message), QUARTERS[..., [0, 0, 0]])
    assert kind_of(message) is Kind.MONO


@pytest.mark.parametrize('bits', [10, 12, 14, 16])
@pytest.mark.parametrize('big_endian', [False, True])
def test_mono16_is_scaled_by_the_bits_it_uses(bits, big_endian):
    values = (RAMP * (2**bits - 1)).round().astype(np.uint16)
    rgb = decode(image(values, 'mono16', big_endian=big_endian))
    assert np.abs(rgb[..., 0] - RAMP * 255).max() < 1


def test_a_thermal_camera_is_stretched_to_full_contrast():
    rgb = decode(image((29_000 + RAMP * 2000).round().astype(np.uint16), 'mono16'))
    assert np.abs(rgb[..., 0] - RAMP * 255).max() < 1


@pytest.mark.parametrize(('level', 'grey'), [(0, 0), (3, 3), (2048, 128), (65535, 255)])
def test_a_blank_mono16_frame_keeps_its_brightness(level, grey):
    assert (decode(image(np.full((24, 32), level, np.uint16), 'mono16')) == grey).all()


@pytest.mark.parametrize('container', [list, bytearray, lambda data: array.array('B', data)])
def test_any_container_of_bytes_decodes(container):
    assert np.array_equal(decode(image(RGB8, 'rgb8', data=container(RGB8.tobytes()))), QUARTERS)


def test_changing_the_result_leaves_the_message_alone():
    message = image(RGB8, 'rgb8', data=RGB8.flatten())
    decode(message)[:] = 0
    assert np.array_equal(decode(message), QUARTERS)


@pytest.mark.parametrize(('encoding', 'step'), [('rgb8', 0), ('rgb8', 32), ('nv12', 48)])
def test_a_wrong_step_is_corrected_from_the_data_length_and_reported(encoding, step):
    message = image(sensor_values(QUARTERS, encoding), encoding, step=step)
    assert np.abs(centres(decode(message)) - COLOURS).max() <= 2
    assert f'step {step}' in caveat(message)


@pytest.mark.parametrize('spare', [-4, 100])
def test_the_buffer_may_end_a_little_early_or_late(spare):
    message = image(RGB8, 'rgb8', padding=4)
    message.data = (message.data + bytes(100))[: len(message.data) + spare]
    assert np.array_equal(decode(message), QUARTERS)


@pytest.mark.parametrize(
    ('fields', 'message'),
    [
        ({'width': 640, 'height': 480, 'step': 1920, 'data': bytes(30)}, '640x480.*921600.* 30'),
        ({'step': 0, 'data': bytes(2400)}, 'step 0.*2304.*2400'),
        ({'data': bytes(24 * 32 * 4)}, '2304.*3072'),
        ({'width': 0}, 'empty'),
        ({'width': 9000, 'height': 9000}, '9000x9000.*64 megapixels'),
        ({'encoding': 'yuyv', 'width': 31}, 'pairs'),
        ({'encoding': 'nv12', 'height': 23}, 'pairs'),
    ],
)
def test_inconsistent_sizes_are_refused_with_the_numbers(fields, message):
    with pytest.raises(BadFrameError, match=message):
        decode(SimpleNamespace(**vars(image(RGB8, 'rgb8')) | fields))


@pytest.mark.parametrize('encoding', ['16UC1', '32FC1', '16SC1', '64FC1'])
def test_depth_is_recognised_and_refused(encoding):
    message = image(np.zeros((24, 32), np.uint16), encoding)
    assert kind_of(message) is Kind.DEPTH
    with pytest.raises(BadFrameError, match=f'depth.*{encoding}'):
        decode(message)


def test_an_object_that_is_not_a_camera_message_is_refused():
    with pytest.raises(BadFrameError, match='CompressedImage, not str'):
        decode('photo.jpg')


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(PLAIN + BAYER + YUV), st.integers(0, 4), st.integers(0, 4), st.data())
def test_any_geometry_decodes_or_is_refused(encoding, width, height, draws):
    step = draws.draw(st.integers(0, 34))
    length = draws.draw(st.sampled_from([0, step * height, step * height * 3 // 2, width * height]))
    message = image(RGB8, encoding, (width, height), step=step, data=bytes(length))
    with contextlib.suppress(BadFrameError):
        assert decode(message).shape == (height, width, 3)
