import threading

import pytest

from axvlm_ros.engine import Cancel
from axvlm_ros.errors import CanceledError, ModelError, NotReadyError
from axvlm_ros.finder import lazy
from axvlm_ros.finder.lazy import LazyModel


class Loader:
    """Takes a resource, and then waits to be released or canceled."""

    def __init__(self):
        self.loads, self.freed, self.error = 0, 0, None
        self.release = threading.Event()

    def __call__(self, cancel, resources):
        self.loads += 1
        resources.callback(lambda: setattr(self, 'freed', self.freed + 1))
        with cancel.interrupting(self.release.set):
            self.release.wait()
        cancel.check()
        if self.error:
            raise self.error
        return 'model'


def give_up_on(model):
    cancel = Cancel()
    cancel.set()
    with pytest.raises(CanceledError):
        model.get(cancel)


def test_a_load_outlives_the_request_that_started_it():
    model = LazyModel(loader := Loader())
    assert (model.status(), loader.loads) == ('', 0)
    give_up_on(model)
    assert model.status().startswith('Loading')
    loader.release.set()
    assert (model.get(Cancel()), model.status(), loader.loads) == ('model', 'Ready.', 1)
    model.close()
    model.close()
    assert loader.freed == 1


def test_closing_stops_a_load_and_frees_what_it_took():
    model = LazyModel(loader := Loader())
    give_up_on(model)
    model.close()
    assert loader.freed == loader.loads
    with pytest.raises(NotReadyError):
        model.get(Cancel())


def test_a_failed_load_is_tried_again_only_after_a_while(monkeypatch):
    model = LazyModel(loader := Loader())
    loader.error = ModelError('The hub is down.')
    loader.release.set()
    for _ in range(2):
        with pytest.raises(ModelError, match=r'did not load\. The hub is down'):
            model.get(Cancel())
    assert (loader.loads, loader.freed) == (1, 1)
    loader.error = None
    monkeypatch.setattr(lazy, 'RETRY_AFTER', 0)
    assert model.get(Cancel()) == 'model'
