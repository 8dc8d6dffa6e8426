import io
import re
import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames import decode
from test.pictures import CAT

PHOTO = np.ascontiguousarray(CAT[60:161, 100:247])  # No side is a whole number of blocks.
RESTART = re.compile(rb'\xff[\xd0-\xd7]')
END = b'\xff\xd9'


def by_opencv(interval=0, progressive=0, pixels=PHOTO):
    flags = [cv2.IMWRITE_JPEG_RST_INTERVAL, interval, cv2.IMWRITE_JPEG_PROGRESSIVE, progressive]
    return cv2.imencode('.jpg', pixels, flags)[1].tobytes()


def by_pillow(mode='RGB', codec='JPEG', **options):
    file = io.BytesIO()
    Image.fromarray(PHOTO).convert(mode).save(file, codec, **options)
    return file.getvalue()


def segment(code, body):
    return struct.pack('>BBH', 0xFF, code, len(body) + 2) + body


def without_huffman_tables(jpeg):
    """As a webcam's MJPEG."""
    while (start := jpeg.find(b'\xff\xc4')) > 0:
        jpeg = jpeg[:start] + jpeg[start + 2 + int.from_bytes(jpeg[start + 2 : start + 4], 'big') :]
    return jpeg


def a_scan_for_each_component(interval):
    """From three grey JPEGs, with the last two at half the size."""
    planes = (PHOTO[..., 0], PHOTO[::2, ::2, 1], PHOTO[::2, ::2, 2])
    greys = [by_opencv(interval, pixels=np.ascontiguousarray(plane)) for plane in planes]
    frame, scan = greys[0].index(b'\xff\xc0'), greys[0].index(b'\xff\xda')
    header = struct.pack('>BHHB', 8, *PHOTO.shape[:2], 3) + b'\1\x22\0\2\x11\0\3\x11\0'
    jpeg = greys[0][:frame] + segment(0xC0, header) + greys[0][frame + 13 : scan]
    for number, grey in enumerate(greys, 1):
        jpeg += segment(0xDA, bytes([1, number, 0, 0, 63, 0])) + grey[scan + 10 : -2]
    return jpeg + END


KINDS = {
    'baseline': by_opencv(),
    'a restart in each row': by_opencv(10),
    'a restart after each unit': by_opencv(1),
    'one restart': by_opencv(40),
    'an interval longer than the picture': by_opencv(999),
    'grey with restarts': by_opencv(7, pixels=PHOTO[..., 0].copy()),
    'progressive': by_opencv(0, 1),
    'progressive with restarts': by_opencv(7, 1),
    'three scans': a_scan_for_each_component(0),
    'three scans with restarts': a_scan_for_each_component(7),
    'no Huffman tables': without_huffman_tables(by_opencv(10)),
    '4:2:2': by_pillow(subsampling=1, optimize=True),
    'CMYK': by_pillow('CMYK'),
}
THUMBNAIL = segment(0xE1, b'Exif\0\0II*\0\x08\0\0\0' + bytes(6) + by_opencv(1, 0, PHOTO[:32, :32]))
HABITS = {
    'none': lambda jpeg: jpeg,
    'fill bytes': lambda jpeg: re.sub(rb'\xff[\xd0-\xd7\xd9\xda]', b'\xff\xff\\g<0>', jpeg),
    'spare bytes': lambda jpeg: re.sub(rb'\xff[\xd0-\xd7\xd9]', b'\0\0\\g<0>', jpeg),
    'a thumbnail': lambda jpeg: jpeg[:2] + THUMBNAIL + jpeg[2:],
    'padding': lambda jpeg: jpeg + bytes(999),
    'an older frame after it': lambda jpeg: jpeg + by_opencv(3)[700:] + by_opencv(3),
    'a number of lines': lambda jpeg: jpeg[:-2] + segment(0xDC, b'\0\x65') + END,
}


def read(jpeg):
    return decode(SimpleNamespace(format='jpeg', data=jpeg))


def assert_read_as_pillow_does(jpeg):
    assert np.array_equal(read(jpeg), Image.open(io.BytesIO(jpeg)).convert('RGB'))


@pytest.mark.parametrize('habit', HABITS)
@pytest.mark.parametrize('kind', KINDS)
def test_a_sound_jpeg_is_read(kind, habit):
    assert_read_as_pillow_does(HABITS[habit](KINDS[kind]))


def test_a_restart_may_follow_the_last_interval():
    assert_read_as_pillow_does(by_opencv(10)[:-2] + b'\xff\xd6' + END)


def test_an_mpo_gives_its_first_picture():
    second = Image.new('RGB', (16, 16))
    assert_read_as_pillow_does(by_pillow(codec='MPO', save_all=True, append_images=[second]))


@pytest.mark.parametrize('place', [0.2, 0.35, 0.5, 0.65])
@pytest.mark.parametrize('kind', [kind for kind in KINDS if 'progressive' not in kind])
def test_a_jpeg_that_lost_a_kilobyte_is_refused(kind, place):
    jpeg = KINDS[kind]
    start = int(len(jpeg) * place)
    with pytest.raises(BadFrameError, match='damaged or cut short'):
        read(jpeg[:start] + jpeg[start + 1000 :])


@pytest.mark.parametrize('kind', ['a restart in each row', 'progressive', 'three scans'])
def test_a_loss_that_spares_every_marker_is_refused(kind):
    jpeg = KINDS[kind]
    end = re.compile(rb'\xff[\xd2\xd9]').search(jpeg, jpeg.index(b'\xff\xda')).start()
    with pytest.raises(BadFrameError, match='needs more data'):
        read(jpeg[: end - 300] + jpeg[end:])


@pytest.mark.parametrize(
    ('lost', 'words'), [(1, 'out of order'), (8, '61 of 69 restart markers'), (-8, 'out of order')]
)
def test_whole_intervals_that_are_lost_or_repeated_are_noticed(lost, words):
    jpeg = by_opencv(1)
    markers = [marker.start() for marker in RESTART.finditer(jpeg)]
    with pytest.raises(BadFrameError, match=words):
        read(jpeg[: markers[20]] + jpeg[markers[20 + lost] :])
