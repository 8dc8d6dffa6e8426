import gzip
import sys
import tracemalloc
import zlib

import numpy as np
import pytest
import zstandard

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames import Kind, decode, kind_of
from axvlm_ros.frames.messages import size_of
from axvlm_ros.geometry.depth import DepthImage
from test.frames.cameras import COLOURS, QUARTERS, centres, image, sensor_values, zstd

RAW = image(sensor_values(QUARTERS, 'rgb8'), 'rgb8')
UNSIZED = zstandard.ZstdCompressor(write_content_size=False).compress
PACKERS = pytest.mark.parametrize(
    'pack', [gzip.compress, zlib.compress, zstandard.compress, UNSIZED], ids=range(4)
)


@PACKERS
@pytest.mark.parametrize('encoding', ['rgb8', 'bgra16', 'bayer_grbg8', 'yuyv', 'nv12'])
@pytest.mark.parametrize('label', ['zstd', 'zlib'])
def test_the_image_inside_is_decoded(pack, encoding, label):
    raw = image(sensor_values(QUARTERS, encoding), encoding, padding=6, big_endian=True)
    assert np.abs(centres(decode(zstd(raw, pack, label))) - COLOURS).max() <= 2


@pytest.mark.parametrize(
    ('encoding', 'kind'), [('rgb8', Kind.COLOUR), ('mono16', Kind.MONO), ('32FC1', Kind.DEPTH)]
)
def test_kind_and_size_need_only_the_header(encoding, kind):
    message = zstd(image(QUARTERS[..., 0], encoding), lambda _: b'')
    assert (kind_of(message), size_of(message)) == (kind, (32, 24))


def test_depth_inside_is_refused_as_a_picture_and_read_as_depth():
    message = zstd(image(np.full((24, 32), 1500, np.uint16), '16UC1'))
    with pytest.raises(BadFrameError, match=r'depth image'):
        decode(message)
    assert np.array_equal(DepthImage.of(message).metres(), np.full((24, 32), 1.5))
    with pytest.raises(BadFrameError, match=r"'rgb8'.*holds no distances"):
        DepthImage.of(zstd(RAW)).metres()


@PACKERS
@pytest.mark.parametrize('kept', [0, 10, 19, 21, -3])
def test_a_cut_message_is_refused(pack, kept):
    message = zstd(RAW, pack)
    message.data = message.data[:kept]
    with pytest.raises(BadFrameError, match=r"'zstd'.*damaged or cut short"):
        decode(message)


@PACKERS
def test_no_more_is_unpacked_than_the_header_has_room_for(pack):
    message = zstd(RAW, lambda _: pack(bytes(10**7)))
    tracemalloc.start()
    with pytest.raises(BadFrameError, match=r'unpacks to more than|damaged'):
        decode(message)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 10**6


def test_an_oversize_picture_is_refused_from_its_header():
    with pytest.raises(BadFrameError, match=r'64 megapixels'):
        decode(zstd(image(QUARTERS[..., 0], 'rgb8', (60_000, 60_000))))


def test_only_real_zstd_needs_its_package(monkeypatch):
    monkeypatch.setitem(sys.modules, 'zstandard', None)
    assert np.array_equal(decode(zstd(RAW)), QUARTERS)
    with pytest.raises(BadFrameError, match=r'pip install zstandard'):
        decode(zstd(RAW, zstandard.compress))
