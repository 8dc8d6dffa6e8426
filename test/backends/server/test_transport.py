"""HTTP and server-sent events: framing, limits, TLS, proxies and redirects."""

import json
import socket
import ssl
import subprocess
from itertools import chain, repeat

import pytest

from axvlm_ros import Cancel, Turn, load
from axvlm_ros.backends.server.address import Address
from axvlm_ros.backends.server.transport import Transport
from axvlm_ros.errors import (
    DeadlineError,
    ModelError,
)
from test.backends.server.scripted import (
    STALL,
    ScriptedServer,
    Whole,
    ends,
    says,
)


def test_events_may_be_cut_anywhere_and_mixed_with_comments(vlm, server):
    event = json.dumps(says('门\u2028开'), ensure_ascii=False, indent=1).replace('\n', '\r\ndata:')
    raw = f': ping\r\n\r\ndata:\n\nevent: message\r\ndata:{event}\r\n\r\n'.encode()
    server.replies = [[*(bytes([byte]) for byte in raw), ends(), b'data: [DONE]']]
    assert vlm.ask(None).text == '门\u2028开'


def test_a_stream_is_read_as_utf_8_whatever_its_content_type(vlm, server):
    events = (json.dumps(event, ensure_ascii=False) for event in (says('门'), ends()))
    server.replies = [Whole(200, ''.join(f'data: {event}\n\n' for event in events))]
    assert vlm.ask(None).text == '门'


def test_an_endless_event_is_cut_off(vlm, server):
    server.replies = [chain([b'data: '], repeat(b'x' * 2**16))]
    with pytest.raises(ModelError, match='8388608 byte limit'):
        vlm.ask(None)


def test_a_body_over_the_size_limit_is_refused(vlm, server):
    choice = {'message': {'content': 'x' * 2**23}, 'finish_reason': 'stop'}
    server.replies = [Whole(200, {'choices': [choice]})]
    with pytest.raises(ModelError, match='other than JSON'):
        vlm.ask(None)


def test_a_lone_surrogate_in_the_history_is_sent(vlm, server):
    vlm.ask(None, history=[Turn('a\ud83d', 'b')])
    assert server.asked['messages'][0]['content'] == 'a\ud83d'


def test_a_server_that_does_not_stream_is_read_too(vlm, server):
    choice = {'message': {'content': 'All at once.'}, 'finish_reason': 'stop'}
    server.replies = [Whole(200, {'choices': [choice]})]
    assert list(vlm.stream(None)) == ['All at once.']


@pytest.mark.parametrize('reply', [STALL, iter(lambda: b': ping\n\n', None)])
def test_a_server_that_never_finishes_runs_out_of_time(server, reply):
    server.replies = [reply]
    vlm = load(server.url, server_timeout=1)
    with pytest.raises(DeadlineError, match=r'did not finish in 1 s.*server_timeout'):
        vlm.ask(None)


def test_an_html_response_gives_a_short_printable_error(server):
    server.listings = [Whole(200, '<html>\x1b[2JWelcome</html>' + 'x' * 9000)]
    with pytest.raises(ModelError, match=r'other than JSON \(<html> \[2JWelcome') as raised:
        load(server.url)
    assert len(str(raised.value)) < 600


def test_a_refused_connection_names_the_url():
    with socket.socket() as reserved:
        reserved.bind(('127.0.0.1', 0))
        url = f'http://127.0.0.1:{reserved.getsockname()[1]}'
        with pytest.raises(ModelError, match=f'Cannot reach the server at {url}.*is running'):
            load(url)


def test_https_is_verified(tmp_path, monkeypatch):
    key, certificate = tmp_path / 'key.pem', tmp_path / 'certificate.pem'
    options = '-x509 -nodes -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1'
    command = ['openssl', 'req', *options.split(), '-keyout', key, '-out', certificate]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with ScriptedServer(tls) as server:
        with pytest.raises(ModelError, match=r'CERTIFICATE_VERIFY_FAILED.*SSL_CERT_FILE'):
            load(server.url)
        monkeypatch.setenv('SSL_CERT_FILE', str(certificate))
        assert load(server.url).ask(None).text == 'Hello'


def test_proxy_variables_are_ignored(server, monkeypatch):
    with ScriptedServer() as proxy:
        for name in ('http_proxy', 'all_proxy'):
            monkeypatch.setenv(name, proxy.url)
        monkeypatch.setenv('no_proxy', '')
        assert load(server.url).ask(None).text == 'Hello'
        assert not proxy.seen


def test_a_redirect_does_not_take_the_key_elsewhere(server):
    with ScriptedServer() as other:
        server.listings = [Whole(307, '', headers=[('Location', f'{other.url}/v1/models')])]
        with pytest.raises(ModelError, match=f'redirects .*{other.url}.*give the final URL'):
            load(server.url)
        assert not other.seen


@pytest.mark.parametrize('end', [b'data: [DONE]', b'data: [DONE]\n'])
def test_done_needs_no_blank_line_after_it(server, end):
    transport = Transport(Address.parse(f'{server.url}/v1\n'), 60)
    server.replies = [[says('A'), end]]
    assert list(transport.events('chat/completions', {'messages': []}, Cancel())) == [says('A')]
