"""H.264 and H.265 in bags, the camera messages of other packages, and which camera is meant."""

import base64
import io
import json
import random

import numpy as np
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, timestamp_pb2
from PIL import Image

from axvlm_ros.dispatch import Settings
from axvlm_ros.errors import BadFrameError, BadRequestError
from axvlm_ros.frames import decode
from axvlm_ros.replay import frame_at, scene_at
from axvlm_ros.replay.bags.bag import Bag
from axvlm_ros.replay.bags.topics import choose_topic
from axvlm_ros.replay.playing import open_playback
from axvlm_ros.replay.sampling import sample_frames
from test.frames import videos
from test.frames.videos import B_FRAMES, CODECS, OPEN_GOP, PLAIN, number_of, picture, stream
from test.replay.raw_topics import COMPRESSED, FFMPEG, FOXGLOVE, serialized, video_topic, write
from test.replay.recordings import ROS2, image


def raw_topic(name, pixels, encoding):
    message = image(pixels, encoding)
    data = bytes(ROS2.serialize_cdr(message, message.__msgtype__))
    return name, message.__msgtype__, 'cdr', [(0, data)]


def shown_at(path, seconds):
    return number_of(decode(frame_at(path, None, seconds, 2.0).message()))


INFRA = raw_topic('/camera/infra1', picture(0)[..., 0].copy(), 'mono8')
COLOUR = raw_topic('/camera/color', picture(0), 'rgb8')


@pytest.mark.parametrize('codec', CODECS)
@pytest.mark.parametrize('message_type', [COMPRESSED, FOXGLOVE, FFMPEG])
def test_a_time_gives_exactly_that_frame_with_its_header(tmp_path, codec, message_type):
    path = write(tmp_path / 'bag', video_topic(stream(codec), message_type, label=codec))
    assert [shown_at(path, seconds) for seconds in (0, 0.99, 1, 1.75, 2.9)] == [0, 9, 10, 17, 29]
    header = scene_at(path, Settings(), None, 1.75).header
    assert (header.stamp.sec, header.frame_id) == (17, 'optical')


@pytest.mark.parametrize('codec', CODECS)
@pytest.mark.parametrize('style', [PLAIN, B_FRAMES, OPEN_GOP])
def test_frames_are_the_same_in_any_order_and_a_whole_pass_is_linear(
    tmp_path, monkeypatch, codec, style
):
    packets = stream(codec, style, count=150, key_period=50)
    reference, decodes = videos.played(codec, packets), videos.count_decodes(monkeypatch)
    path = write(tmp_path / 'bag', video_topic(packets))

    def check(bag, numbers):
        for number in numbers:
            pixels = decode(bag.frame('/front', number).message())
            assert np.array_equal(pixels, reference[packets[number][0]])

    with Bag(path) as bag:
        check(bag, range(150))
        assert len(decodes) <= (3 * 150 if style == OPEN_GOP else 150)
        check(bag, random.Random(0).sample(range(150), 10))
    for number in range(96, 104):
        with Bag(path) as bag:
            check(bag, [number])


def test_one_frame_costs_only_its_group_and_two_readers_stay_linear(tmp_path, monkeypatch):
    packets, decodes = stream('h264', PLAIN, 150, 50), videos.count_decodes(monkeypatch)
    with Bag(write(tmp_path / 'bag', video_topic(packets))) as bag:
        bag.frame('/front', 104)
        assert len(decodes) == 5
        for behind in range(110):
            for number in (behind + 40, behind):
                assert number_of(decode(bag.frame('/front', number).message())) == number
    assert len(decodes) <= 5 + 2 * 150


def test_packets_are_decoded_in_the_order_of_writing_whatever_their_times(tmp_path):
    messages = [(n / 10, serialized(COMPRESSED, n, data)) for n, data in stream('h264', B_FRAMES)]
    with Bag(write(tmp_path / 'bag', ('/front', COMPRESSED, 'cdr', messages))) as bag:
        frames = bag.frames('/front', range(30))
        assert [number_of(decode(frame.message())) for frame in frames] == list(range(30))


@pytest.mark.parametrize('codec', CODECS)
def test_a_time_before_the_first_key_frame_or_after_a_loss_is_refused(tmp_path, codec):
    packets = stream(codec)
    path = write(tmp_path / 'bag', video_topic(packets[4:14] + packets[15:]))
    with pytest.raises(BadFrameError, match=r'no key frame yet.*next picture is at 0\.600 s'):
        shown_at(path, 0.5)
    with pytest.raises(BadFrameError, match=r'/front has no picture at 1\.200 s.*lost a packet'):
        shown_at(path, 1.2)
    assert [shown_at(path, seconds) for seconds in (0.6, 0.9, 1.5)] == [10, 13, 20]


@pytest.mark.parametrize('codec', CODECS)
def test_damage_that_takes_just_one_group_of_pictures_is_still_a_loss(tmp_path, codec):
    *topic, messages = video_topic(stream(codec, key_period=16, count=40))
    messages[4:20] = [(seconds, b'\0\1\0\0') for seconds, _ in messages[4:20]]
    path = write(tmp_path / 'bag', (*topic, messages))
    with pytest.raises(BadFrameError, match=r'lost a packet.*next picture is at 3\.200 s'):
        shown_at(path, 2.1)


def test_without_stamps_the_bags_times_show_that_a_whole_group_is_missing(tmp_path):
    kept = [(n, data) for n, data in stream('h264') if not 5 <= n < 15]
    messages = [(n / 10, serialized(COMPRESSED, 0, data)) for n, data in kept]
    with pytest.raises(BadFrameError, match='lost a packet'):
        shown_at(write(tmp_path / 'bag', ('/front', COMPRESSED, 'cdr', messages)), 1.6)


def test_parameter_sets_that_were_sent_once_serve_the_whole_bag(tmp_path):
    first, *rest = stream('h264', PLAIN, 150, 50)
    rest = [(number, videos.nal_units(data)[-1]) for number, data in rest]
    assert shown_at(write(tmp_path / 'bag', video_topic([first, *rest])), 14.2) == 142


def test_with_no_time_a_bag_that_starts_between_key_frames_gives_its_first_picture(tmp_path):
    path = write(tmp_path / 'bag', video_topic(stream('h264')[4:]))
    assert number_of(scene_at(path, Settings(), None, None).pictures()[0]) == 10
    with Bag(path) as bag:
        assert sample_frames(bag, '/front', 1, 2).tolist() == [6, 10, 20]


def test_messages_with_no_picture_cost_no_frame(tmp_path):
    (_, first), *rest = stream('h264')
    *headers, key = videos.nal_units(first)
    packets = [(0, b''.join(headers)), (0, key), *rest[:3], (3, b''), *rest[3:]]
    path = write(tmp_path / 'bag', video_topic(packets))
    assert [shown_at(path, seconds) for seconds in (0, 0.1, 0.7)] == [0, 0, 5]


def test_play_sends_video_in_the_order_of_writing_and_leaves_out_the_unreadable(tmp_path, caplog):
    messages = [(n / 10, serialized(COMPRESSED, n, data)) for n, data in stream('h264', B_FRAMES)]
    theora = ('/front/theora', *UNREADABLE[2][1:])
    path = write(tmp_path / 'bag', ('/front', COMPRESSED, 'cdr', messages), theora)
    with open_playback([path], None, 1) as source:
        played = [(frame.seconds, frame.content.cdr) for frame in source.frames()]
    assert played == [(n / 10, data) for n, (_, data) in enumerate(messages)]
    assert caplog.text.count('/front/theora is left out') == 1


def test_a_grey_camera_is_not_taken_for_colour_because_it_sends_video(tmp_path, caplog):
    grey = videos.encode('h264', [np.repeat(picture(0)[..., :1], 3, axis=2)])
    twin = video_topic(grey, FFMPEG, '/camera/infra1/ffmpeg')
    sonar = ('/sonar', 'marine_acoustic_msgs/msg/ProjectedSonarImage', 'cdr', [(0, b'')])

    def chosen(*topics):
        with Bag(write(tmp_path / 'bag', *topics)) as bag:
            return choose_topic(bag)

    assert chosen(INFRA, twin, sonar) == '/camera/infra1'
    assert chosen(INFRA, twin, COLOUR) == '/camera/color'
    assert chosen(INFRA, video_topic(stream('h264'), name='/depth/front')) == '/depth/front'
    assert not caplog.text
    assert chosen(twin, COLOUR) == '/camera/color'
    assert 'also has /camera/infra1/ffmpeg (mono)' in caplog.text
    with pytest.raises(BadRequestError, match='several cameras'):
        chosen(twin, UNREADABLE[0])


def test_a_colour_camera_in_video_is_chosen_over_an_infrared_one(tmp_path):
    with Bag(write(tmp_path / 'bag', INFRA, video_topic(stream('h264')[3:]))) as bag:
        assert choose_topic(bag) == '/front'


UNREADABLE = [
    video_topic([(0, b'\x12\0\x0a\x0b')], FOXGLOVE, label='av1'),
    ('/front', 'foxglove.CompressedImage', 'flatbuffer', [(0, b'....')]),
    ('/front', 'theora_image_transport/msg/Packet', 'cdr', [(0, b'\0\1\0\0')]),
    ('/front', COMPRESSED, 'cdr', [(0, b'\0\1\0\0')]),
]


@pytest.mark.parametrize('unreadable', UNREADABLE)
def test_a_camera_that_cannot_be_read_is_named_and_never_passed_over(tmp_path, caplog, unreadable):
    with pytest.raises(BadRequestError, match=r'(?s)several cameras.*/front \('):
        shown_at(write(tmp_path / 'grey', INFRA, unreadable), 0)
    assert shown_at(write(tmp_path / 'colour', COLOUR, unreadable), 0) == 0
    assert 'The bag also has /front' in caplog.text


def test_an_unreadable_type_is_refused_by_topic_and_type(tmp_path):
    with pytest.raises(BadRequestError, match=r'/front: .*foxglove.CompressedImage \(flatbuffer\)'):
        shown_at(write(tmp_path / 'bag', UNREADABLE[1]), 0)


def test_the_transports_of_one_camera_count_as_one(tmp_path, caplog):
    twins = [
        video_topic(stream('h264'), FFMPEG, '/camera/color/ffmpeg'),
        ('/camera/color/theora', *UNREADABLE[2][1:]),
        raw_topic('/range', np.ones((4, 4), np.uint16), '16UC1'),
        video_topic(stream('h264'), FFMPEG, '/range/ffmpeg'),
    ]
    with Bag(write(tmp_path / 'all', COLOUR, *twins)) as bag:
        assert choose_topic(bag) == '/camera/color'
    with Bag(write(tmp_path / 'video', *twins)) as bag:
        assert choose_topic(bag) == choose_topic(bag, 'camera/color') == '/camera/color/ffmpeg'
    assert not caplog.text


def test_the_encoding_parameter_makes_a_thermal_camera_of_what_is_labelled_depth(tmp_path):
    thermal = np.full((48, 64), 29_300, np.uint16)
    thermal[:, 32:] = 30_700
    path = write(tmp_path / 'bag', raw_topic('/thermal', thermal, '16UC1'))
    for topic in (None, '/thermal'):
        with pytest.raises(BadRequestError, match=r'set camera\.NAME\.encoding to mono16'):
            scene_at(path, Settings(), topic, 0)
        settings = Settings.read({'camera.front.encoding': 'mono16'})
        [pixels] = scene_at(path, settings, topic, 0).pictures()
        assert pixels[9, 9, 0] < 50 < 200 < pixels[9, 50, 0]


def test_padding_after_a_message_is_no_damage(tmp_path):
    *topic, [(_, data)] = COLOUR
    assert shown_at(write(tmp_path / 'bag', (*topic, [(0, data + bytes(12))])), 0) == 0


def foxglove_message(schema):
    """Its fields by protobuf number, as Foxglove's .proto files have them."""
    png = io.BytesIO()
    Image.fromarray(picture(10)).save(png, 'PNG')
    raw = {2: ('width', 128), 3: ('height', 72), 4: ('encoding', 'rgb8'), 5: ('step', 384)}
    frame_id, video = ('frame_id', 'cam'), stream('h264')[10][1]
    return {
        'CompressedImage': {2: ('data', png.getvalue()), 3: ('format', 'png'), 4: frame_id},
        'CompressedVideo': {2: frame_id, 3: ('data', video), 4: ('format', 'h264')},
        'RawImage': {**raw, 6: ('data', picture(10).tobytes()), 7: frame_id},
    }[schema]


def as_json(fields):
    values = dict(fields.values()) | {'timestamp': {'sec': 7, 'nsec': 8}}
    return json.dumps(values | {'data': base64.b64encode(values['data']).decode()}).encode()


def as_protobuf(fields):
    pool, field = descriptor_pool.DescriptorPool(), descriptor_pb2.FieldDescriptorProto
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    file = descriptor_pb2.FileDescriptorProto(name='f', dependency=[timestamp_pb2.DESCRIPTOR.name])
    declared = file.message_type.add(name='M').field
    declared.add(name='timestamp', number=1, type_name='.google.protobuf.Timestamp')
    kinds = {int: field.TYPE_FIXED32, str: field.TYPE_STRING, bytes: field.TYPE_BYTES}
    for number, (name, value) in fields.items():
        declared.add(name=name, number=number, type=kinds[type(value)])
    pool.Add(file)
    kind = message_factory.GetMessageClass(pool.FindMessageTypeByName('M'))
    return kind(timestamp={'seconds': 7, 'nanos': 8}, **dict(fields.values())).SerializeToString()


@pytest.mark.parametrize('schema', ['CompressedImage', 'CompressedVideo', 'RawImage'])
@pytest.mark.parametrize(('serialization', 'dump'), [('json', as_json), ('protobuf', as_protobuf)])
def test_foxgloves_own_recordings_give_their_pictures(tmp_path, schema, serialization, dump):
    data = dump(foxglove_message(schema))
    messages = [(0, data), (1, data[:-1]), (2, b'[]')]
    path = write(tmp_path / 'bag', ('/camera', f'foxglove.{schema}', serialization, messages))
    scene = scene_at(path, Settings(), None, 0)
    assert number_of(scene.pictures()[0]) == 10
    stamp = scene.header.stamp
    assert (stamp.sec, stamp.nanosec, scene.header.frame_id) == (7, 8, 'cam')
    for seconds in (1, 2):
        with pytest.raises(BadFrameError, match='damaged'):
            shown_at(path, seconds)
