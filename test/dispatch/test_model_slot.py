"""Retries of a load, on the fake clock, against a server on loopback."""

import logging

import pytest

from axvlm_ros import Status
from axvlm_ros.dispatch.health import Level
from test.backends.server.scripted import ScriptedServer, Whole, listing
from test.dispatch.fakes import Rig

BUSY, FORBIDDEN = Whole(503, 'Starting'), Whole(403, 'No')


@pytest.fixture
def server():
    with ScriptedServer() as server:
        server.listings = [BUSY]
        yield server


@pytest.fixture
def rig(server):
    """Its first load has failed."""
    rig = Rig({'model': server.url}, start=False)
    rig.runtime.configure()
    rig.runtime.activate()
    rig.worker.finish_all()
    return rig


def attempts_within(seconds, rig, server, **how):
    """The whole seconds from now at which the server is tried."""
    found = []
    for second in range(1, seconds + 1):
        server.seen.clear()
        rig.run_for(1, **how)
        found += [second] * len(server.seen)
    return found


@pytest.mark.parametrize('paused', [False, True])
def test_the_delay_doubles_to_15_s_of_steady_time(rig, server, paused):
    assert attempts_within(60, rig, server, paused=paused) == [1, 3, 7, 15, 30, 45, 60]


def test_requests_and_diagnostics_tell_of_the_retry_until_the_model_is_ready(rig, server):
    rig.run_for(2)
    answer = rig.ask()
    assert answer.status is Status.MODEL_ERROR
    assert 'HTTP 503: Starting' in answer.error
    assert answer.error.endswith('It will be tried again.')
    assert rig.health['model'][:2] == (Level.ERROR, answer.error)
    assert rig.ready == [False]
    server.listings = [listing('late')]
    rig.run_for(2)
    rig.show(0.5)
    assert (rig.ready, rig.health['model'].level) == ([False, True], Level.OK)
    assert rig.ask('Who?').text == 'Hello'
    assert attempts_within(30, rig, server) == []


def test_a_slow_attempt_is_the_only_one_and_holds_up_no_request(rig):
    rig.run_for(60, busy=True)
    assert len(rig.worker.tasks) == 1
    assert rig.send().answer.error.endswith('It is being tried again.')


def test_a_fault_that_cannot_pass_ends_the_retries_and_is_logged(rig, server, caplog):
    server.listings = [FORBIDDEN]
    assert attempts_within(60, rig, server) == [1]
    assert 'tried again' not in rig.ask().error
    assert 'HTTP 403' in caplog.text


@pytest.mark.parametrize('under_way', [False, True])
def test_cleanup_ends_the_retries_and_configure_starts_them_afresh(rig, server, under_way):
    rig.run_for(10)
    rig.run_for(10 * under_way, busy=True)
    rig.runtime.cleanup()
    rig.worker.finish_all()
    assert attempts_within(30, rig, server) == []
    assert rig.ask().status is Status.NOT_READY
    rig.runtime.configure()
    rig.worker.finish_all()
    assert attempts_within(4, rig, server) == [1, 3]


def test_the_log_gets_one_line_every_five_minutes(rig, caplog):
    caplog.set_level(logging.INFO)
    rig.run_for(310)
    [first], [reminder] = caplog.get_records('setup'), caplog.records
    assert first.message == reminder.message == rig.ask().error
