import numpy as np
import pytest

from axvlm_ros import Status
from axvlm_ros.dispatch.health import Level
from axvlm_ros.errors import BadRequestError
from axvlm_ros.frames.video import held_bytes
from test.dispatch.fakes import Rig
from test.frames import videos
from test.frames.videos import CODECS, number_of, packet_message, stream

WATCH = {'watches': ['red'], 'watch.red.question': 'Is it red?'}


def play(rig, packets):
    for packet in packets:
        rig.runtime.receive('front', packet_message(*packet))
        rig.run_for(0.1)


def seen(rig, **fields):
    answer = rig.ask(**fields)
    assert answer.ok, answer.error
    numbers = [number_of(picture) for picture in rig.vlm.calls[-1][0].pictures]
    assert answer.header.stamp.sec == numbers[-1]
    return numbers


@pytest.mark.parametrize('codec', CODECS)
def test_a_request_gets_the_newest_frame_from_the_first_key_frame_on(codec):
    rig = Rig()
    play(rig, stream(codec)[3:10])
    early = rig.ask()
    assert (early.status, 'no key frame yet' in early.error) == (Status.NO_FRAME, True)
    play(rig, stream(codec)[10:22])
    assert seen(rig) == [21]
    assert seen(rig, frame_count=4) == [18, 19, 20, 21]
    assert seen(rig, stamp=13 * 10**9) == [13]


def test_an_idle_node_decodes_nothing_and_its_diagnostics_only_key_frames(monkeypatch):
    rig, decodes = Rig(), videos.count_decodes(monkeypatch)
    rig.wants_health = False
    play(rig, stream('h264'))
    assert not decodes
    rig.wants_health = True
    play(rig, stream('h264'))
    assert [packet.is_key for packet in decodes] == [True] * 3
    assert rig.health['camera front'].level is Level.OK


def test_a_watch_decodes_each_packet_once_at_most(monkeypatch):
    rig, decodes = Rig(WATCH | {'watch.red.period': 0.2}), videos.count_decodes(monkeypatch)
    play(rig, stream('h264'))
    assert rig.reading('red')[0] is not None
    assert 20 < len(decodes) <= 30


def test_a_covered_lens_is_blind_in_video_too():
    rig = Rig()
    play(rig, videos.encode('h264', [np.full((72, 128, 3), 3, np.uint8)] * 12))
    assert rig.ask().status is Status.BAD_FRAME
    assert 'blind' in rig.health['camera front'].message


def test_after_a_loss_the_last_whole_frame_ages_until_a_key_frame_comes():
    rig, packets = Rig(), stream('h264', key_period=50, count=150)
    play(rig, packets[:5] + packets[6:16])
    assert seen(rig) == [4]
    assert rig.ask().frame_age == pytest.approx(1.1)
    assert 'lost a packet' in rig.health['camera front'].message
    play(rig, packets[16:50])
    stale = rig.ask()
    assert (stale.status, 'lost a packet' in stale.error) == (Status.STALE_FRAME, True)
    play(rig, packets[50:52])
    assert seen(rig) == [51]


def test_history_mb_bounds_the_packets_that_are_kept():
    rig = Rig({'history_mb': 0.02})
    play(rig, stream('h264', key_period=50, count=150)[:45])
    assert 'Send key frames more often, or raise history_mb' in rig.ask().error
    assert held_bytes([rig.runtime.camera('').history.newest.message]) <= 20_000


def test_spaced_frames_count_with_the_groups_that_they_keep():
    rig = Rig({'history_mb': 0.1, 'frame_spacing': 1.0})
    play(rig, stream('h264', count=150))
    frames = rig.runtime.camera('').history.since(0)
    groups = {frame.message.group for frame in frames}
    assert sum(len(group.packets) for group in groups) <= 100_000 / 2048 + 2 * 10
    assert len(seen(rig, frame_count=3)) == 3


def test_the_encoding_and_bit_depth_parameters_reach_the_decoder():
    pixels = np.full((48, 64), 200, np.uint16)
    pixels[:, 32:] = 1000
    message = packet_message(0, pixels.tobytes())
    del message.format
    vars(message).update(encoding='16UC1', width=64, height=48, step=128, is_bigendian=0)
    rig = Rig()
    rig.runtime.receive('front', message)
    assert 'camera.NAME.encoding' in rig.ask().error
    rig.runtime.change_settings({'camera.front.encoding': 'mono16', 'camera.front.bit_depth': 12})
    rig.runtime.receive('front', message)
    assert rig.ask().ok
    assert rig.vlm.calls[-1][0].pictures[0][0, ::63, 0].tolist() == [12, 62]


@pytest.mark.parametrize(('name', 'value'), [('encoding', 'mono12'), ('bit_depth', 3)])
def test_a_wrong_override_is_refused_by_its_name(name, value):
    with pytest.raises(BadRequestError, match=f'camera.front.{name}'):
        Rig({f'camera.front.{name}': value})
