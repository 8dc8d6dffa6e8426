from axvlm_ros import Status
from axvlm_ros.dispatch import Query, Scene, Settings, answer_all
from test.engine.toy import Mixer, toy
from test.pictures import RED, plain


def test_one_bad_query_fails_alone():
    queries = [Query('a', yes_no=True), Query('b' * 200, yes_no=True), Query('c', max_tokens=1)]
    vlm = toy(Mixer(capacity=100))
    answers = answer_all(vlm, Scene.of_picture(plain(RED)), queries, Settings())
    assert [answer.status for answer in answers] == [Status.OK, Status.BAD_REQUEST, Status.OK]
    assert [answer.question for answer in answers] == [query.question for query in queries]
    assert vlm.family.encoded == 1
