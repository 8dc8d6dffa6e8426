from contextlib import closing

import pytest

from axvlm_ros.recall.store import Store


@pytest.fixture
def path(tmp_path):
    return tmp_path / 'seen.db'


@pytest.fixture
def store(path):
    with closing(Store(path, 'colours')) as store:
        yield store
