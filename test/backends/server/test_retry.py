"""A busy server is asked again, within bounds."""

import threading
from email.utils import formatdate

import pytest

from axvlm_ros import load
from axvlm_ros.backends.server import retry
from axvlm_ros.engine import Request
from axvlm_ros.errors import BusyError, DeadlineError, VlmError
from test.backends.server.scripted import DROP, STALL, Whole, answer, says
from test.backends.server.test_interruptible import is_canceled

BUSY = {'error': {'message': 'Overloaded', 'code': 503}}
NOON = 'Wed, 21 Oct 2015 12:00:00 GMT'


def busy_for(seconds):
    return Whole(429, 'Slow down', [('Retry-After', seconds)])


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(retry, 'BACKOFF', (0.5, 1, 2))
    monkeypatch.setattr(retry, 'pause', lambda seconds, cancel: taken.append(seconds))
    return taken


@pytest.mark.parametrize(
    'fault',
    [*(Whole(code, 'Later') for code in (429, 502, 503, 529)), [DROP], [says('', role='a'), BUSY]],
)
def test_a_passing_fault_before_the_first_token_is_retried(vlm, server, pauses, fault):
    server.replies = [fault, fault, answer('A', ' door')]
    assert list(vlm.stream(None)) == ['A', ' door']
    assert pauses == [0.5, 1]


@pytest.mark.parametrize(
    'fault', [Whole(400, 'No'), Whole(500, 'No'), Whole(504, 'No'), [says('A'), BUSY]]
)
def test_other_faults_are_not_and_no_text_comes_twice(vlm, server, pauses, fault):
    server.replies, pieces = [fault, answer('A')], []
    with pytest.raises(VlmError):
        vlm.answer(Request(), on_piece=pieces.append)
    assert (pauses, pieces) == ([], ['A'] if isinstance(fault, list) else [])


def test_there_are_three_retries_at_most(vlm, server, pauses):
    server.replies = [busy_for('7'), busy_for('soon'), busy_for('0')]
    with pytest.raises(BusyError, match='Slow down'):
        vlm.ask(None, yes_no=True)
    assert (pauses, len(server.seen)) == ([7, 1, 0], 1 + 4)


@pytest.mark.parametrize(
    ('value', 'seconds'),
    [
        ('1.5', 1.5),
        ('Wed, 21 Oct 2015 12:00:09 GMT', 9),
        ('Wed Oct 21 12:00:09 2015', 9),
        ('Wed, 21 Oct 2015 11:00:00 GMT', 0),
        *((value, -1) for value in ('', 'nan', '-5', 'Wed, 21 Oct 99999999999 12:00:00 GMT')),
    ],
)
def test_retry_after_is_seconds_or_a_date_on_the_servers_clock(value, seconds):
    assert retry.retry_after({'Retry-After': value, 'Date': NOON}) == seconds


def test_a_date_reaches_the_client(vlm, server, pauses):
    server.replies = [
        lambda body: busy_for(formatdate(retry.time() + 50, usegmt=True)),
        answer('A'),
    ]
    assert vlm.ask(None).text == 'A'
    assert 2 < pauses[0] <= 50


@pytest.mark.parametrize(('seconds', 'timeout'), [(3600, 9000), (40, 30)])
def test_a_pause_beyond_a_minute_or_the_timeout_is_busy_at_once(server, pauses, seconds, timeout):
    server.replies = [busy_for(seconds), answer('A')]
    with pytest.raises(BusyError, match=f'a pause of {seconds} s'):
        load(server.url, server_timeout=timeout).ask(None)
    assert not pauses


def test_the_timeout_covers_the_retries(server):
    server.replies = [busy_for(0), STALL]
    with pytest.raises(DeadlineError, match=r'did not finish in 0\.5 s'):
        load(server.url, server_timeout=0.5).ask(None)


def test_a_cancel_ends_the_pause(vlm, server, monkeypatch):
    pausing, pause = threading.Event(), retry.pause
    monkeypatch.setattr(retry, 'pause', lambda *arguments: pausing.set() or pause(*arguments))
    server.replies = [busy_for(59), answer('A')]
    assert is_canceled(lambda cancel: vlm.answer(Request(), cancel), pausing.wait)
    assert len(server.replies) == 1
