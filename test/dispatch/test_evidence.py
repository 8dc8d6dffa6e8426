import pytest

from axvlm_ros import Status
from axvlm_ros.engine import Roi
from test.dispatch.fakes import Rig, frame, message_of
from test.pictures import RED, square

WATCH = {'watches': ['door'], 'watch.door.question': 'Is it open?'}


def test_it_has_the_frame_that_the_model_saw_though_a_newer_one_has_the_same_stamp():
    rig = Rig({'camera.front.rotate': 90, 'max_tokens': 7})
    rig.show(0.9)
    seen, roi = rig.showing['front'], Roi(1, 2, 30, 20)
    reply = rig.send('Is it open?', yes_no=True, roi=roi, route='question')
    rig.worker.finish_one(meanwhile=lambda: rig.show(0.1))
    [evidence] = rig.evidence
    assert evidence.answer is reply.answer
    assert evidence.scene.messages[-1] is seen
    assert (evidence.scene.roi, evidence.scene.rotate) == (roi, 90)
    assert (evidence.route, evidence.yes_no, evidence.max_tokens) == ('question', True, 7)


def test_its_age_takes_in_the_models_time():
    rig = Rig()
    rig.show(0.9)
    rig.send('Is it open?', yes_no=True)
    rig.worker.finish_one(meanwhile=lambda: rig.run_for(3))
    assert rig.evidence[0].age == pytest.approx(3, abs=0.2)


def test_only_a_decision_with_no_choice_is_unsure():
    rig = Rig()
    for yes in (0.9, 0.55):
        rig.show(yes)
        rig.ask('Is it open?', yes_no=True)
    rig.ask('What is it?')
    assert [each.unsure for each in rig.evidence] == [False, True, False]


def test_it_tells_of_other_frames_and_turns_that_the_model_saw():
    rig = Rig()
    rig.show(0.1)
    rig.show(0.2)
    rig.ask('What is it?', frame_count=2, conversation='a')
    rig.ask('And now?', conversation='a')
    rig.ask('What is it?', images=[frame(0.3)])
    counts = [(each.frame_count, each.earlier_turns) for each in rig.evidence]
    assert counts == [(2, 0), (2, 1), (1, 0)]


def test_a_failure_has_no_frame():
    rig = Rig()
    rig.cover()
    rig.ask('Is it open?', yes_no=True)
    [evidence] = rig.evidence
    assert (evidence.answer.status, evidence.scene) == (Status.BAD_FRAME, None)


def test_a_watch_gives_evidence_when_the_model_ran_and_says_what_came_of_it():
    rig = Rig(WATCH)
    for yes in (0.1, 0.65, 0.9, 0.35, 0.1):
        rig.show(yes)
        rig.run_for(3)  # The later readings repeat the first.
    assert {(each.route, each.watch, each.yes_no) for each in rig.evidence} == {
        ('watch', 'door', True)
    }
    assert {(each.on_above, each.off_below) for each in rig.evidence} == {(0.7, 0.3)}
    assert [each.watch_changed for each in rig.evidence] == [False, False, True, False, True]
    assert [each.unsure for each in rig.evidence] == [False, True, False, True, False]


def test_a_find_gives_its_things_and_sightings():
    rig = Rig({'finder.min_score': 0.4})
    rig.runtime.receive('front', message_of(square(RED)))
    findings = rig.find('red box', 'blue box')
    [evidence] = rig.evidence
    assert (evidence.route, evidence.things) == ('find', ('red box', 'blue box'))
    assert (evidence.answer.text, evidence.min_score) == (findings.summary, 0.4)
    assert [each.roi for each in evidence.sightings] == [Roi(16, 10, 32, 28)]
