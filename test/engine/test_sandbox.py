"""The life of the child process."""

import json
import threading

import psutil
import pytest

from axvlm_ros.engine import Cancel, sandbox
from axvlm_ros.errors import BadRequestError, CanceledError
from test.engine.schemas import BACKTRACKS, SENTENCE


def validate(schema, text, cancel=None):
    return sandbox.run_sandboxed(
        'validate', json.dumps(schema), text, cpu_seconds=600, cancel=cancel or Cancel()
    )


@pytest.fixture
def child():
    """The process that the next call will use."""
    validate({}, '1')
    return psutil.Process(sandbox._idle[-1].pid)


def test_one_child_serves_call_after_call(child):
    assert 'answer' in validate({'type': 'string'}, '1')
    assert sandbox._idle[-1].pid == child.pid


def test_a_cancel_ends_the_work_and_the_next_call_is_served(child):
    cancel = Cancel()
    threading.Timer(0.1, cancel.set).start()
    with pytest.raises(CanceledError):
        validate({'pattern': BACKTRACKS}, json.dumps(SENTENCE), cancel)
    assert not child.is_running()
    assert validate({}, '1') == {}


def test_a_child_that_died_while_idle_is_replaced(child):
    child.kill()
    child.wait()
    assert validate({}, '1') == {}


def test_memory_is_limited():
    with pytest.raises(BadRequestError, match='more than 256 MB of memory to validate'):
        validate({}, '[' + '{"":0},' * 2_000_000 + '0]')
