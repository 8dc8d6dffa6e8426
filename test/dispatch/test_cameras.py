from axvlm_ros import Roi, Status
from test.dispatch.fakes import Rig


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
