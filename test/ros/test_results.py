from axvlm_ros.ros.results import LIFETIME, MAX_BYTES, Results


def test_a_result_is_kept_for_its_lifetime_and_no_longer():
    now = 1000.0
    results = Results(lambda: now)
    results.add(b'goal', 4, b'answer')
    now += LIFETIME
    assert results.get(b'goal').answer == b'answer'
    now += 1
    assert results.get(b'goal') is None


def test_beyond_the_memory_limit_the_oldest_go():
    results = Results(lambda: 0.0)
    goals = [bytes([number]) for number in range(20)]
    for goal in goals:
        results.add(goal, 4, bytes(MAX_BYTES // 10))
    assert [goal for goal in goals if results.get(goal)] == goals[-9:]
