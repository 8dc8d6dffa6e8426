from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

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


@given(st.integers(1, 40), st.sampled_from([0.05, 0.5, 2.0]), st.integers(1, 16))
def test_spaced_frames_end_at_the_newest_and_stay_within_the_bytes(capacity, spacing, count):
    [message] = Scene.of_picture(plain(RED, 100, 100)).messages
    history = History(max_bytes=capacity * 32_048, spacing=spacing)
    for tenths in range(400):
        history.add(Frame(message, tenths / 10))
        assert len(history) <= capacity
    times = [frame.arrived for frame in history.recent(count)]
    assert times[-1] == 39.9
    assert len(times) >= min(count, capacity - 1)
    assert all(spacing - 0.01 <= b - a <= 2 * spacing + 0.01 for a, b in pairwise(times))


def test_without_spacing_the_frames_are_consecutive_again():
    [message] = Scene.of_picture(plain(RED, 100, 100)).messages
    history = History(max_bytes=100_000, spacing=10)
    for second in range(25):
        history.add(Frame(message, second))
    history.set_spacing(0)
    history.add(Frame(message, 25))
    assert [frame.arrived for frame in history.recent(9)] == [24, 25]
