import pytest

from axvlm_ros import Status
from test.dispatch.soak import Soak


@pytest.mark.parametrize('seed', range(3))
def test_the_runtime_keeps_its_promises_whatever_happens(seed):
    soak = Soak(seed)
    soak.send(1500)
    soak.settle()
    assert sum(soak.counts[status.name] for status in Status) == 1500
    assert all(soak.counts.values()), 'Some event never happened.'
    assert all(soak.counts[status.name] for status in Status), 'Some status never came.'
    assert min(soak.counts['OK'], soak.counts['readings'], soak.counts['reused scenes']) > 100
