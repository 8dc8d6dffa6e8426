"""`scene_reuse`, through the runtime. The model's caches hit when it is given the same pixels."""

import numpy as np
import pytest

from axvlm_ros import Status
from axvlm_ros.dispatch import Query, Scene, Settings, scene_cache
from axvlm_ros.dispatch.scene_cache import Reference, SceneCache
from axvlm_ros.engine import Header, Roi, Stamp
from axvlm_ros.errors import BadRequestError
from test.dispatch.fakes import Rig, message_of
from test.frames import sensor
from test.frames.videos import encode, packet_message
from test.pictures import ASTRONAUT

VIEW = sensor.resized(ASTRONAUT, (160, 120))
SIX, EIGHT = (sensor.with_digit(VIEW, digit, 120, 20) for digit in '68')
LEFT, RIGHT = Roi(0, 0, 80, 120), Roi(80, 0, 80, 120)
WATCH = {'watches': ['red'], 'watch.red.question': 'Is it red?'}


class NoisyRig(Rig):
    """Its cameras never send the same pixels twice. A frame's stamp is its number."""

    def __init__(self, parameters=(), **options):
        super().__init__(parameters, **options)
        self.sent, self.views, self._rng = [], {}, np.random.default_rng(0)

    def film(self, view=SIX, camera='front'):
        self.views[camera] = view
        self.sent.append(sensor.noisy(view, self._rng, 3))
        self.runtime.receive(camera, message_of(self.sent[-1], Header(Stamp(len(self.sent) - 1))))

    def run_for(self, seconds, **options):
        for _ in range(round(10 * seconds)):
            for camera, view in self.views.items():
                self.film(view, camera)
            super().run_for(0.1, **options)

    def given(self, view=SIX, **fields):
        """Send a frame and ask. The number of the frame whose pixels the model gets."""
        self.film(view, fields.get('camera', 'front'))
        answer = self.ask('Is it?', **fields)
        assert answer.ok, answer.error
        return self.frames_given()[-1]

    def frames_given(self):
        return [self.number_of(requests[0].pictures[-1]) for requests in self.vlm.calls]

    def number_of(self, picture):
        for number, frame in enumerate(self.sent):
            forms = frame, frame[:, :80], frame[:, 80:], frame[::-1, ::-1]
            if any(np.array_equal(picture, form) for form in forms):
                return number
        return None


@pytest.fixture
def rig():
    """The model has been given frame 0."""
    rig = NoisyRig({'cameras': ['front', 'rear']})
    assert rig.given() == 0
    return rig


@pytest.mark.parametrize(
    'fields', [{}, {'yes_no': True}, {'choices': ['a', 'b']}, {'json_schema': '{}'}], ids=str
)
def test_an_unchanged_scene_keeps_its_pixels_and_has_the_newest_header_and_age(rig, fields):
    rig.now += 5
    rig.film()
    rig.now += 0.5
    answer = rig.ask('Is it?', **fields)
    assert (rig.frames_given(), answer.header.stamp, answer.frame_age) == ([0, 0], Stamp(1), 0.5)


def test_a_change_becomes_the_new_reference(rig):
    assert [rig.given(view) for view in (EIGHT, EIGHT, SIX)] == [1, 1, 3]


def test_reuse_does_not_prolong_a_references_life(rig):
    given = []
    for seconds in (5, 4.5, 0.5, 9):
        rig.now += seconds
        given.append(rig.given())
    assert given == [0, 0, 3, 3]


@pytest.mark.parametrize(('drift', 'step'), [(sensor.brightened, 1), (sensor.shifted, 0.03)])
def test_slow_drift_adds_up(rig, drift, step):
    given = [rig.given(drift(SIX, step * number)) for number in range(1, 13)]
    assert given[0] == 0 < given[-1]


def test_the_newest_frame_is_still_checked(rig):
    rig.now += 3
    assert rig.ask().status is Status.STALE_FRAME
    rig.cover()
    assert rig.ask().status is Status.BAD_FRAME
    assert rig.given() == 0


def test_scene_reuse_can_change_at_any_time(rig):
    rig.now += 1
    rig.runtime.change_settings({'scene_reuse': 1})
    assert [rig.given(), rig.given()] == [1, 1]
    rig.runtime.change_settings({'scene_reuse': 0})
    assert [rig.given(), rig.given()] == [3, 4]


@pytest.mark.parametrize('value', [-1, 'inf', 'soon', True])
def test_scene_reuse_is_a_number_of_seconds(value):
    with pytest.raises(BadRequestError, match=r"'scene_reuse' is .* a number from 0 up"):
        Settings.read({'scene_reuse': value})


@pytest.mark.parametrize('fields', [{'stamp': 10**9}, {'frame_count': 2}], ids=str)
def test_a_request_for_certain_frames_gets_them_and_leaves_the_reference(rig, fields):
    assert [rig.given(**fields), rig.given()] == [1, 0]


def test_a_requests_own_pictures_are_never_replaced(rig):
    for _ in range(2):
        picture = sensor.noisy(SIX, np.random.default_rng(len(rig.vlm.calls)), 3)
        rig.ask(images=[message_of(picture)])
        assert np.array_equal(rig.vlm.calls[-1][0].pictures[0], picture)


@pytest.mark.parametrize('conversation', ['', 'a'])
def test_a_locate_is_in_the_pixels_of_its_own_frame(rig, conversation):
    assert rig.given(conversation=conversation) == 0
    rig.ask('red box', locate=True, conversation=conversation)
    assert rig.number_of(rig.evidence[-1].scene.pictures()[0]) == 1


def test_a_conversation_keeps_the_pixels_and_the_header_of_its_first_turn(rig):
    assert [rig.given(conversation='a'), rig.given(EIGHT)] == [0, 2]
    rig.now += 20
    assert [rig.given(EIGHT, conversation='a') for _ in range(2)] == [0, 0]
    assert (rig.answers[-1].header.stamp, rig.answers[-1].frame_age) == (Stamp(1), 20)
    assert rig.given(EIGHT) == 5


def test_each_region_is_compared_alone(rig):
    assert [rig.given(roi=LEFT), rig.given(roi=RIGHT), rig.given()] == [1, 2, 0]
    assert [rig.given(EIGHT, roi=LEFT), rig.given(EIGHT, roi=RIGHT)] == [1, 5]


def test_a_new_rotation_or_size_is_a_new_scene(rig):
    rig.runtime.change_settings({'camera.front.rotate': 180})
    assert [rig.given(), rig.given(), rig.given(SIX[:-1])] == [1, 1, 3]
    assert np.array_equal(rig.vlm.calls[1][0].pictures[0], rig.sent[1][::-1, ::-1])


def test_a_new_encoding_is_a_new_scene(rig):
    rig.runtime.change_settings({'camera.front.encoding': 'bgr8'})
    rig.given()
    assert np.array_equal(rig.vlm.calls[-1][0].pictures[0], rig.sent[1][..., ::-1])


def test_a_video_camera_keeps_its_reference_across_key_frames():
    rig, rng = Rig(), np.random.default_rng(0)
    frames = [sensor.noisy(view, rng, 2) for view in (SIX, SIX, SIX, SIX, EIGHT)]
    for number, data in encode('h264', frames, key_period=3):
        rig.runtime.receive('front', packet_message(number, data))
        assert rig.ask().header.stamp == Stamp(number)
    assert [each.scene.header.stamp.sec for each in rig.evidence] == [0, 0, 0, 0, 4]


def test_cameras_neither_share_nor_evict_references(rig):
    assert rig.given(camera='rear') == 1
    for width in range(30, 40):
        rig.given(camera='rear', roi=Roi(0, 0, width, 50))
    assert [rig.given(), rig.given(camera='rear')] == [0, 13]


def test_references_are_bounded_in_bytes_but_the_last_is_kept(monkeypatch):
    monkeypatch.setattr(scene_cache, 'MAX_BYTES', 1)
    cache = SceneCache()

    def is_reused(roi):
        newest = Reference.of(Scene([message_of(SIX)], 'front', roi=roi), 0.0)
        return cache.reference_for(newest, 10.0) is not newest

    assert list(map(is_reused, (LEFT, LEFT, RIGHT, LEFT))) == [False, True, False, False]


def test_a_jump_back_in_time_forgets_even_what_a_job_under_way_sees(rig):
    rig.film(EIGHT)
    rig.send()
    rig.now -= 1
    rig.runtime.tick()
    rig.worker.finish_all()
    assert rig.given(EIGHT) == 2


def test_a_cleanup_forgets(rig):
    rig.runtime.cleanup()
    rig.runtime.model.borrow(rig.vlm)
    rig.runtime.activate()
    assert rig.given() == 1


def test_a_canceled_request_leaves_a_reference_that_is_compared_like_any_other(rig):
    rig.film(EIGHT)
    rig.runtime.cancel(rig.send().job)
    rig.worker.finish_all()
    assert [rig.given(EIGHT), rig.given(SIX)] == [1, 3]


def test_evidence_has_the_frame_that_gives_the_same_answer_again(rig):
    rig.given(yes_no=True)
    evidence, again = rig.evidence[-1], Rig()
    assert (evidence.scene.header.stamp, evidence.answer.header.stamp) == (Stamp(0), Stamp(1))
    again.runtime.receive('front', evidence.scene.messages[-1])
    assert again.ask('Is it?', yes_no=True).probabilities == evidence.answer.probabilities


def test_captions_watches_and_questions_share_a_reference(rig):
    rig.runtime.change_settings(WATCH | {'caption_period': 1})
    rig.run_for(1.5)
    rig.runtime.ask([Query('Is it?', yes_no=True)])
    rig.worker.finish_all()
    assert rig.frames_given() == [0] * 5
    assert {each.route for each in rig.evidence} == {'ask', 'watch', 'caption'}
    assert {each.scene.header.stamp for each in rig.evidence} == {Stamp(0)}
    assert all(answer.header.stamp != Stamp(0) for answer in rig.answers[1:])


@pytest.mark.parametrize('scene_reuse', [0, 10])
def test_a_watch_skips_noise_but_not_a_changed_digit(scene_reuse):
    rig = NoisyRig(WATCH | {'scene_reuse': scene_reuse})
    rig.film()
    rig.run_for(3)
    assert len(rig.vlm.calls) == 1
    rig.film(EIGHT)
    rig.run_for(1)
    assert len(rig.vlm.calls) == 2


@pytest.mark.parametrize(
    ('refresh', 'reuse', 'runs'),
    [(4, 4, [3, 4, 8]), (2, 6, [3, 5, 6, 8]), (6, 4, [3, 6]), (0, 4, [3, 4, 5, 6, 7, 8])],
)
def test_the_two_ages_do_not_add_up(refresh, reuse, runs):
    """A watch starts 3 s after a question. No reading rests on pixels older than both limits."""
    rig = NoisyRig({'watch_refresh': refresh, 'scene_reuse': reuse})
    rig.given()
    rig.run_for(2.9)
    rig.runtime.change_settings(WATCH)
    seconds = []
    for second in range(3, 9):
        calls = len(rig.vlm.calls)
        rig.run_for(1)
        seconds += [second] * (len(rig.vlm.calls) - calls)
        assert second - rig.frames_given()[-1] / 10 < max(refresh, reuse)
    assert seconds == runs


def test_a_watch_measures_drift_from_the_picture_that_the_model_was_given(rig):
    rig.runtime.change_settings(WATCH)
    for levels in (3, 6):
        rig.film(sensor.brightened(SIX, levels))
        rig.run_for(1)
    assert rig.frames_given() == [0, 0, 13]
