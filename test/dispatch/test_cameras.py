from io import BytesIO
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from axvlm_ros import Roi, Status
from axvlm_ros.engine import Header
from test.dispatch.fakes import Rig, frame, message_of
from test.pictures import CAT, plain


def test_a_frame_is_stale_after_max_frame_age_until_the_camera_comes_back():
    rig = Rig()
    assert rig.ask().error == "Camera 'front' (image) has sent no frame. Check the camera driver."
    rig.show()
    rig.showing.clear()
    rig.run_for(2)
    assert rig.ask().frame_age == 2
    rig.run_for(0.1)
    stale = rig.ask()
    assert (stale.status, 'a frame 2.1 s ago' in stale.error) == (Status.STALE_FRAME, True)
    rig.runtime.change_settings({'max_frame_age': 3})
    assert rig.ask().ok
    rig.run_for(1)
    rig.show()
    assert rig.ask().frame_age == 0


def test_stamp_and_frame_count_pick_from_the_history():
    rig = Rig()
    for second in range(1, 6):
        rig.show(second / 10, stamp=second)
    answer = rig.ask(stamp=round(3.8e9), frame_count=3)
    assert answer.header.stamp.sec == 4
    assert [picture[0, 0, 0] for picture in rig.vlm.calls[-1][0].pictures] == [50, 75, 100]


def test_frames_from_before_a_drop_out_are_not_recent():
    rig = Rig()
    rig.show()
    rig.now += 10
    rig.show()
    assert rig.ask(frame_count=2).status is Status.NO_FRAME


def test_each_camera_has_its_own_frames_and_its_roi_is_cut_before_rotation():
    rig = Rig({'cameras': ['front', 'rear'], 'camera.rear.rotate': 90})
    rig.show(name='ahead')
    rig.show(camera='rear', name='behind')
    assert rig.ask().header.frame_id == 'ahead'
    assert rig.ask(camera='rear', roi=Roi(0, 0, 30, 10)).header.frame_id == 'behind'
    assert [requests[0].pictures[0].shape for requests in rig.vlm.calls] == [
        (48, 64, 3),
        (30, 10, 3),
    ]


@pytest.mark.parametrize('kind', [{}, {'yes_no': True}, {'roi': Roi(0, 0, 9, 9)}])
def test_a_blind_frame_is_bad_and_never_reaches_the_model(kind):
    rig = Rig()
    rig.cover()
    answer = rig.ask(**kind)
    assert (answer.status, answer.choice, rig.vlm.calls) == (Status.BAD_FRAME, '', [])
    assert 'set camera.front.detect_blind to false' in answer.error
    rig.runtime.change_settings({'camera.front.detect_blind': False})
    assert rig.ask(**kind).ok


def test_one_blind_frame_among_several_is_enough():
    rig = Rig()
    rig.cover()
    rig.show()
    assert (rig.ask().status, rig.ask(frame_count=2).status) == (Status.OK, Status.BAD_FRAME)


def test_a_dark_roi_of_a_good_frame_and_a_black_picture_from_the_caller_are_answered():
    rig, picture = Rig(), CAT.copy()
    picture[:50, :50] = 0
    rig.runtime.receive('front', message_of(picture))
    assert rig.ask(roi=Roi(0, 0, 50, 50)).ok
    assert rig.ask(images=[message_of(plain((0, 0, 0)))]).ok


def test_the_time_that_a_frame_was_on_its_way_counts_as_age():
    rig = Rig()
    rig.runtime.receive('front', frame(), delay=1.5)
    assert rig.ask().frame_age == 1.5
    rig.run_for(0.6)
    late = rig.ask()
    assert late.status is Status.STALE_FRAME
    assert 'took 1.5 s to arrive, and is 2.1 s old' in late.error
    rig.runtime.change_settings({'camera.front.detect_late': False})
    rig.runtime.receive('front', frame(), delay=10)
    assert rig.ask().frame_age == 0


@pytest.mark.parametrize('change', ['stamp', 'one byte'])
def test_with_detect_frozen_one_repeated_message_goes_stale_until_it_changes(change):
    rig = Rig({'camera.front.detect_frozen': True})
    rig.is_frozen = True
    rig.show()
    rig.run_for(2)
    assert rig.ask().ok
    rig.run_for(0.1)
    frozen = rig.ask()
    assert (frozen.status, 'same stamp and bytes for 2.1 s' in frozen.error) == (
        Status.STALE_FRAME,
        True,
    )
    message = frame(stamp=int(change == 'stamp'))
    message.data[77] += change == 'one byte'
    rig.runtime.receive('front', message)
    assert rig.ask().ok


def test_a_repeated_message_is_answered_by_default():
    rig = Rig()
    rig.is_frozen = True
    rig.show()
    rig.run_for(10)
    assert rig.ask().ok


@pytest.mark.parametrize(
    ('limit', 'asked', 'status'),
    [(0, 1600, 'OK'), (1, 1001, 'OK'), (1, 1600, 'NO_FRAME'), (1, 400, 'NO_FRAME'), (1, 0, 'OK')],
)
def test_a_stamp_further_than_max_stamp_gap_from_every_frame_has_no_frame(limit, asked, status):
    rig = Rig({'max_stamp_gap': limit})
    rig.show(stamp=1000)
    answer = rig.ask(stamp=asked * 10**9)
    assert (answer.status.name, '600.000 s away' in answer.error) == (status, status != 'OK')


@pytest.mark.parametrize('at_start', [True, False])
def test_with_frame_spacing_four_frames_span_seconds_at_1080p(at_start):
    rig = Rig({'frame_spacing': 1.0 * at_start})
    rig.runtime.change_settings({'frame_spacing': 1.0})
    for tenths in range(55):
        rig.now = 100 + tenths / 10
        pixels = np.zeros((1080, 1920, 3), np.uint8)
        pixels[:500] = tenths, 255, 255
        rig.runtime.receive('front', message_of(pixels))
    assert rig.ask(frame_count=4).ok
    assert [picture[0, 0, 0] for picture in rig.vlm.calls[-1][0].pictures] == [20, 30, 40, 54]
    assert 'has 4 of the 8 frames asked for, 1.0 s apart' in rig.ask(frame_count=8).error


def huge_raw():
    """It has no data, so a test that decoded it would get another error."""
    return SimpleNamespace(header=Header(), encoding='rgb8', width=8000, height=8000, data=b'')


def huge_png():
    Image.new('1', (8000, 8000)).save(file := BytesIO(), 'PNG')
    return SimpleNamespace(header=Header(), format='png', data=file.getvalue()[:200])


@pytest.mark.parametrize('make', [huge_raw, huge_png])
@pytest.mark.parametrize('kept', [1, 16])
def test_too_many_pixels_in_one_request_are_refused_at_once(make, kept):
    rig, message = Rig(), make()
    for _ in range(kept):
        rig.runtime.receive('front', message)
    refused = rig.send(frame_count=16).answer
    assert refused.status is Status.BAD_REQUEST
    assert '1,024 megapixels together; the limit is 150' in refused.error


def test_the_limit_on_pixels_holds_for_the_callers_pictures_too():
    assert '192 megapixels' in Rig().send(images=[huge_raw()] * 3).answer.error
