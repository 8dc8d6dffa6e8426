import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from axvlm_ros import Status
from axvlm_ros.dispatch import Query, Scene, Settings, answer_all, conversations
from axvlm_ros.dispatch.sentences import SentenceSplitter
from axvlm_ros.engine import Roi, Turn
from axvlm_ros.frames.history import Frame, History
from test.engine.toy import Mixer, toy
from test.pictures import RED, plain

SPEECH = ['It is 3.5 m away.', 'Dr. Who asked "why?"', '1. A door', '门开着。', 'The end']


@given(cut=st.integers(1, 12))
def test_sentences_are_the_same_however_the_text_is_cut(cut):
    text, sentences, said = '{} {}\n{}\n{}{}'.format(*SPEECH), SentenceSplitter(), []
    for start in range(0, len(text), cut):
        said += sentences.push(text[start : start + cut])
    assert said + sentences.flush() == SPEECH


@pytest.mark.parametrize('rotate', [0, 90, 180, 270])
@pytest.mark.parametrize('roi', [Roi(), Roi(5, 3, 30, 500)])
def test_a_box_comes_back_in_the_cameras_own_pixels(rotate, roi):
    frame = plain((0, 0, 0))
    frame[10:14, 20:27] = 255
    scene = Scene(Scene.of_picture(frame).messages, rotate=rotate, roi=roi)
    [picture] = scene.pictures()
    rows, columns = np.nonzero(picture[..., 0])
    box = Roi(columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1)
    assert scene.to_camera(box, picture) == Roi(20, 10, 7, 4)


def test_one_bad_query_fails_alone():
    queries = [Query('a', yes_no=True), Query('b' * 200, yes_no=True), Query('c', max_tokens=1)]
    vlm = toy(Mixer(capacity=100))
    answers = answer_all(vlm, Scene.of_picture(plain(RED)), queries, Settings())
    assert [answer.status for answer in answers] == [Status.OK, Status.BAD_REQUEST, Status.OK]
    assert [answer.question for answer in answers] == [query.question for query in queries]
    assert vlm.family.encoded == 1


def test_history_is_bounded_in_bytes_but_keeps_the_newest_frame():
    history = History(max_bytes=100_000)
    for second in range(50):
        history.add(Frame(Scene.of_picture(plain(RED, 100, 100)).messages[0], second))
    assert [frame.arrived for frame in history.recent(9)] == [47, 48, 49]
    history.add(Frame(Scene.of_picture(plain(RED, 500, 500)).messages[0], 50))
    assert [frame.arrived for frame in history.recent(9)] == [50]


def test_conversations_are_bounded_in_number_length_and_bytes():
    kept = conversations.Conversations()
    small = conversations.Conversation(Scene.of_picture(plain(RED)), 0.0)
    for number in range(40):
        kept.extend(str(number), small, Turn('q', 'a'))
        kept.extend('long', kept.get('long') or small, Turn('q', str(number)))
    assert sum(bool(kept.get(str(n))) for n in range(40)) == conversations.MAX_CONVERSATIONS - 1
    assert [turn.answer for turn in kept.get('long').turns] == [str(n) for n in range(32, 40)]
    large = conversations.Conversation(Scene.of_picture(np.zeros((4000, 4000, 3), np.uint8)), 0.0)
    kept.extend('first', large, Turn('q', 'a'))
    kept.extend('second', large, Turn('q', 'a'))
    assert (kept.get('first'), kept.get('long')) == (None, None)
