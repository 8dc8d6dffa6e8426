import random
import sys

import av
import numpy as np
import pytest

from axvlm_ros.errors import BadFrameError, MissingExtraError
from axvlm_ros.frames import Kind, decode, kind_of
from axvlm_ros.frames.messages import size_of
from axvlm_ros.frames.video import VideoStream
from test.frames import videos
from test.frames.videos import (
    B_FRAMES,
    CODECS,
    INTRA_REFRESH,
    OPEN_GOP,
    PLAIN,
    encode,
    nal_units,
    number_of,
    packet_message,
    picture,
    stream,
)

each_codec = pytest.mark.parametrize('codec', CODECS)


def shown(packets, max_bytes=10**7):
    """What a request just after each packet sees: a picture's number, or None."""
    video, numbers = VideoStream(max_bytes), []
    for number, data in packets:
        frame = video.add(packet_message(number, data))
        try:
            numbers.append(number_of(decode(frame)) if frame else None)
        except BadFrameError:
            numbers.append(None)
        assert numbers[-1] in (number, None)
    return numbers


@each_codec
@pytest.mark.parametrize('style', [PLAIN, B_FRAMES, OPEN_GOP, INTRA_REFRESH])
def test_each_message_gives_its_own_picture_at_once_and_in_any_order(codec, style):
    packets = stream(codec, style)
    assert shown(packets) == [number for number, _ in packets]
    video, reference = VideoStream(10**7), videos.played(codec, packets)
    frames = [video.add(packet_message(*packet)) for packet in packets]
    random.Random(0).shuffle(frames)
    for frame in frames:
        assert np.array_equal(decode(frame), reference[frame.header.stamp.sec])


@each_codec
def test_a_stream_that_is_joined_between_key_frames_starts_at_the_next(codec):
    assert shown(stream(codec)[3:]) == [None] * 7 + list(range(10, 30))


@pytest.mark.parametrize(
    ('codec', 'style'), [('h264', OPEN_GOP), ('hevc', OPEN_GOP), ('h264', INTRA_REFRESH)]
)
def test_a_stream_with_no_more_idr_frames_can_be_joined(codec, style):
    packets = stream(codec, style)
    assert shown(packets[3:])[-8:] == [number for number, _ in packets[-8:]]


@each_codec
@pytest.mark.parametrize('lost', [4, 10])
def test_no_picture_is_given_from_a_lost_packet_to_the_next_key_frame(codec, lost):
    packets, key = stream(codec), lost // 10 * 10 + 10
    expected = [*range(lost), *[None] * (key - lost - 1), *range(key, 30)]
    assert shown(packets[:lost] + packets[lost + 1 :]) == expected


@each_codec
@pytest.mark.parametrize('style', [B_FRAMES, OPEN_GOP, INTRA_REFRESH])
def test_no_loss_or_repeat_gives_another_picture_than_the_cameras(codec, style):
    packets = stream(codec, style)
    reference = videos.played(codec, packets)
    for at in range(1, 14):
        for changed in (packets[:at] + packets[at + 1 :], packets[: at + 1] + packets[at:]):
            video = VideoStream(10**7)
            for frame in filter(None, [video.add(packet_message(*each)) for each in changed]):
                try:
                    assert np.array_equal(decode(frame), reference[frame.header.stamp.sec])
                except BadFrameError:
                    continue


@pytest.mark.parametrize('style', [PLAIN, B_FRAMES, OPEN_GOP])
def test_a_packet_that_is_cut_short_is_refused_with_what_builds_on_it(style):
    packets = list(stream('h264', style))
    at = [number for number, _ in packets].index(10)
    packets[at] = (10, packets[at][1][:-40])
    numbers = set(shown(packets))
    assert numbers.isdisjoint(range(10, 20))
    assert numbers.issuperset([*range(8), *range(20, 30)])


@each_codec
def test_parameter_sets_may_come_once_and_in_messages_of_their_own(codec):
    def is_header(unit):
        return unit[3] & 0x1F > 5 if codec == 'h264' else unit[3] >> 1 >= 32

    headers = [(None, unit) for unit in nal_units(stream(codec)[0][1]) if is_header(unit)]
    slices = [
        (number, b''.join(unit for unit in nal_units(data) if not is_header(unit)))
        for number, data in stream(codec)
    ]
    assert shown(headers + slices[5:]) == [None] * (len(headers) + 5) + list(range(10, 30))


@each_codec
def test_messages_that_are_not_one_picture_each_are_refused(codec):
    packets = encode(codec, [picture(n, 320, 256) for n in range(4)], f'{PLAIN}:slices=2:pools=2')
    assert shown(packets) == [0, 1, 2, 3]
    *first, last = nal_units(packets[0][1])
    video = VideoStream(10**7)
    half = video.add(packet_message(0, b''.join(first)))
    assert video.add(packet_message(0, last)) is None
    for message in (half, packet_message(0, packets[0][1] + packets[1][1])):
        with pytest.raises(BadFrameError, match='one whole picture each'):
            decode(message)


@each_codec
def test_a_faulty_note_in_each_packet_harms_no_picture(codec):
    sei = b'\0\0\1' + {'h264': b'\x06', 'hevc': b'\x4e\x01'}[codec] + b'\x05\xc8too short\x80'
    packets = [(n, nal_units(data)) for n, data in stream(codec)[:12]]
    packets = [(n, b''.join([*units[:-1], sei, units[-1]])) for n, units in packets]
    assert shown(packets) == list(range(12))


@pytest.mark.parametrize(
    ('codec', 'key_period', 'lost'), [('h264', 10, 10), ('hevc', 10, 10), ('h264', 30, 16)]
)
def test_a_loss_that_leaves_the_counters_in_step_shows_in_the_stamps(codec, key_period, lost):
    packets = stream(codec, key_period=key_period, count=40)
    numbers = shown(packets[:6] + packets[6 + lost :])
    key = -(-(6 + lost) // key_period) * key_period
    assert [number for number in numbers if number is not None] == [*range(6), *range(key, 40)]


def test_a_camera_may_change_its_codec_and_size():
    larger = encode('hevc', [picture(n, 160, 120) for n in range(3)])
    assert shown([*stream('h264')[:4], *larger, *stream('h264')[:2]]) == [0, 1, 2, 3, 0, 1, 2, 0, 1]


@pytest.mark.parametrize(
    ('codec', 'layout', 'style'),
    [
        ('h264', 'yuv420p', 'profile=baseline:cabac=0:8x8dct=0'),
        ('h264', 'yuv420p', 'cqm4iy=' + ','.join(map(str, range(8, 24)))),
        ('h264', 'yuv420p', 'interlaced=1'),
        ('h264', 'yuv422p', PLAIN),
        ('h264', 'yuv444p', 'cqm=jvt'),
        ('hevc', 'yuv420p', 'temporal-layers=3'),
        ('hevc', 'yuv420p10le', PLAIN),
        ('hevc', 'yuv444p', PLAIN),
    ],
)
def test_the_size_is_known_without_decoding(codec, layout, style, monkeypatch):
    packets = encode(codec, [picture(n, 130, 76) for n in range(6)], style, layout=layout)
    assert shown(packets) == [number for number, _ in packets]
    monkeypatch.setitem(sys.modules, 'av', None)
    key = packet_message(*packets[0], label='')
    assert (size_of(key), kind_of(key)) == ((130, 76), Kind.COLOUR)
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[video\]"'):
        decode(key)


@pytest.mark.parametrize(
    ('style', 'yuv'),
    [
        ('colormatrix=bt709', (173, 42, 26)),
        ('colormatrix=smpte170m', (145, 54, 34)),
        ('colormatrix=smpte170m:fullrange=on', (150, 44, 21)),
    ],
)
def test_the_streams_colour_matrix_and_range_are_used(style, yuv):
    planes = np.broadcast_to(np.uint8(yuv)[:, None, None], (3, 64, 64)).copy()
    encoder = av.CodecContext.create('libx264', 'w')
    encoder.width, encoder.height, encoder.pix_fmt = 64, 64, 'yuv444p'
    encoder.options = {'x264-params': style}
    packets = encoder.encode(av.VideoFrame.from_ndarray(planes, format='yuv444p'))
    [packet] = packets + encoder.encode(None)
    assert decode(packet_message(0, bytes(packet)))[9, 9].tolist() == pytest.approx(
        (0, 255, 0), abs=3
    )


def test_a_bayer_mosaic_that_was_encoded_as_grey_gets_its_colours_back():
    mosaic = np.zeros((64, 64), np.uint8)
    mosaic[::2, ::2] = 200
    [(_, data)] = encode('hevc', [mosaic], 'lossless=1', layout='gray', source='gray')
    message = packet_message(0, data, 'hevc;gray;bayer_rggb8;bayer_rggb8')
    assert decode(message)[9, 9].tolist() == [200, 0, 0]


def test_a_lone_packet_that_is_no_key_frame_says_so():
    with pytest.raises(BadFrameError, match='cannot be decoded alone'):
        decode(packet_message(*stream('h264')[1]))


def test_packets_are_kept_within_a_bound():
    assert shown(stream('h264'), max_bytes=12_000) == [n if n % 10 < 5 else None for n in range(30)]


def test_a_picture_beyond_the_limit_is_refused_before_it_is_decoded():
    # A baseline SPS of 1,024 x 1,024 macroblocks, and the start of an IDR slice.
    size = '0' * 10 + f'{1024:b}'
    bits = f'{0x42001E:024b}' + '1' + '1' + '011' + '010' + '0' + size * 2 + '1100' + '1'
    sps = int(bits.ljust(80, '0'), 2).to_bytes(10, 'big')
    video = VideoStream(10**7)
    assert video.add(packet_message(0, b'\0\0\1\x67' + sps + b'\0\0\1\x65\x88\x84\x21')) is None
    assert '16384x16384; the limit is 50 MB' in video.problem


@each_codec
def test_damaged_packets_raise_nothing_but_bad_frame_errors(codec):
    rng, refused = random.Random(1), 0
    for _ in range(150):
        packets = [bytearray(data) for _, data in stream(codec)[10:14]]
        packet = rng.choice(packets[:2])
        packet[rng.randrange(4, min(len(packet), 90))] = rng.randrange(256)
        video = VideoStream(10**7)
        frame = [video.add(packet_message(0, data)) for data in packets][-1]
        try:
            refused += frame is None or decode(frame) is None
        except BadFrameError:
            refused += 1
    assert refused > 30
