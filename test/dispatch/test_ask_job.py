import pytest

from axvlm_ros import Roi, Status
from axvlm_ros.dispatch import Query
from test.dispatch.fakes import Reply, Rig, frame


@pytest.fixture
def rig():
    rig = Rig({'queue_size': 2})
    rig.show(0.9, name='first', stamp=1)
    return rig


def test_free_text_is_streamed_then_published_as_sentences_and_a_description(rig):
    reply = rig.send()
    assert reply.answers == []
    rig.worker.finish_all()
    assert (reply.answer.question, reply.answer.camera) == ('What is in front of me?', 'front')
    assert reply.pieces == ['A wall', '. A do', 'or.']
    assert (rig.sentences, rig.descriptions) == (['A wall.', 'A door.'], ['A wall. A door.'])
    assert rig.answers == [reply.answer]


def test_a_decision_is_no_description_and_has_no_choice_below_min_confidence(rig):
    assert rig.ask('Red?', yes_no=True).choice == 'yes'
    rig.runtime.change_settings({'min_confidence': 0.95})
    unsure = rig.ask('Red?', yes_no=True)
    assert (unsure.choice, unsure.text, unsure.probabilities[0]) == ('', 'yes', 0.9)
    assert (rig.sentences, rig.descriptions) == ([], [])


def test_several_queries_share_one_pass_and_each_gets_its_answer(rig):
    reply, queries = Reply(), [Query('red', yes_no=True), Query('say'), Query('green', yes_no=True)]
    rig.runtime.ask(queries, reply)
    rig.worker.finish_all()
    assert [answer.text for answer in reply.answers] == ['yes', 'A wall. A door.', 'no']
    assert [len(requests) for requests in rig.vlm.calls] == [2, 1]
    rig.runtime.deactivate()
    rig.runtime.ask(queries, refused := Reply())
    assert [answer.question for answer in refused.answers] == ['red', 'say', 'green']


def test_a_queued_request_gets_the_frame_that_is_newest_at_its_turn(rig):
    running, queued = rig.send(), rig.send()
    rig.show(name='second')
    rig.run_for(1.5, busy=True)
    rig.worker.finish_all()
    assert [reply.answer.header.frame_id for reply in (running, queued)] == ['first', 'second']
    assert [reply.answer.usage.queue_time for reply in (running, queued)] == [0, 1.5]


def test_a_frame_asked_for_by_stamp_is_kept_until_its_turn():
    rig = Rig({'history_mb': 0.02})
    rig.show(name='wanted', stamp=1)
    rig.send()
    queued = rig.send(stamp=10**9)
    rig.show(name='later', stamp=2)
    rig.run_for(1, busy=True)
    rig.worker.finish_all()
    assert queued.answer.header.frame_id == 'wanted'
    assert rig.ask(stamp=10**9).header.frame_id == 'later'


def test_a_camera_that_goes_stale_in_the_queue_gives_no_answer(rig):
    rig.send()
    queued = rig.send()
    rig.showing.clear()
    rig.run_for(3, busy=True)
    rig.worker.finish_all()
    assert (queued.answer.status, len(rig.vlm.calls)) == (Status.STALE_FRAME, 1)


def test_one_request_more_than_queue_size_is_busy_at_once(rig):
    *accepted, refused = [rig.send() for _ in range(4)]
    assert (refused.answer.status, 'queue_size' in refused.answer.error) == (Status.BUSY, True)
    rig.worker.finish_all()
    assert [reply.answer.status for reply in accepted] == [Status.OK] * 3


@pytest.mark.parametrize(
    ('fields', 'status', 'words'),
    [
        ({'question': 'a' * 8193}, Status.BAD_REQUEST, '8,192'),
        ({'yes_no': True, 'choices': ('a', 'b')}, Status.BAD_REQUEST, 'set one at most'),
        ({'camera': 'rear'}, Status.BAD_REQUEST, 'Use one of: front'),
        ({'timeout': -1.0}, Status.BAD_REQUEST, 'timeout is -1'),
        ({'roi': Roi(0, 0, 5, 0)}, Status.BAD_REQUEST, 'both width and height'),
        ({'frame_count': 17}, Status.BAD_REQUEST, '16 at most'),
        ({'frame_count': 2}, Status.NO_FRAME, '1 of the 2 frames'),
    ],
)
def test_a_bad_request_is_refused_without_waiting_for_the_model(rig, fields, status, words):
    rig.send()
    answer = rig.send(**fields).answer
    assert (answer.status, words in answer.error, rig.answers) == (status, True, [answer])


def test_a_requests_own_images_need_no_camera():
    answer = Rig().ask('Red?', yes_no=True, images=[frame(0.8, name='mine')])
    assert (answer.choice, answer.header.frame_id, answer.camera) == ('yes', 'mine', '')


def test_nothing_is_said_after_a_cancel(rig):
    reply = rig.send()
    rig.worker.finish_one(meanwhile=lambda: rig.runtime.cancel(reply.job))
    assert (reply.answer.status, reply.answer.header.frame_id) == (Status.CANCELED, 'first')
    assert (reply.pieces, rig.sentences, rig.descriptions) == ([], [], [])


def test_a_model_that_raises_fails_that_request_alone(rig):
    rig.vlm.error = ZeroDivisionError('oops')
    failed = rig.ask()
    assert (failed.status, 'ZeroDivisionError: oops' in failed.error) == (Status.MODEL_ERROR, True)
    rig.vlm.error = None
    assert rig.ask().ok


@pytest.mark.parametrize(('route', 'sentences'), [('ask_stream', 0), ('question', 2)])
def test_only_the_routes_of_sentence_from_are_spoken(rig, route, sentences):
    rig.runtime.change_settings({'sentence_from': ['question', 'caption']})
    reply = rig.send(route=route)
    rig.worker.finish_all()
    assert (len(rig.sentences), len(rig.descriptions), len(reply.pieces)) == (sentences, 1, 3)
