from axvlm_ros.dispatch import Scene
from axvlm_ros.frames.history import Frame, History
from test.pictures import RED, plain


def test_history_is_bounded_in_bytes_but_keeps_the_newest_frame():
    history = History(max_bytes=100_000)
    for second in range(50):
        history.add(Frame(Scene.of_picture(plain(RED, 100, 100)).messages[0], second))
    assert [frame.arrived for frame in history.recent(9)] == [47, 48, 49]
    history.add(Frame(Scene.of_picture(plain(RED, 500, 500)).messages[0], 50))
    assert [frame.arrived for frame in history.recent(9)] == [50]
