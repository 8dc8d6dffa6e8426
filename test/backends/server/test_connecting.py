"""Finding the server and its model, and keeping the secrets."""

import logging
import socket
import ssl
import subprocess
import sys
import traceback
from base64 import b64encode

import pytest

from axvlm_ros import VlmError, load
from axvlm_ros.backends.server import without_secrets
from axvlm_ros.errors import BadRequestError, BusyError, ModelError, NotReadyError
from test.backends.server.scripted import ScriptedServer, Whole, listing

SECRET = 'hunter2-hunter2'
LOADING = Whole(503, {'error': {'code': 503, 'message': 'Loading model'}})


@pytest.mark.parametrize(
    ('root', 'typed'),
    [
        ('/v1', ''),
        ('/v1', '/'),
        ('/v1', '/v1/'),
        ('/v1', '/v1/chat/completions'),
        ('/robot/v1', '/robot'),
        ('/api/openai', '/api/openai'),
    ],
)
def test_the_api_is_found_from_any_usual_form_of_url(server, root, typed):
    server.root = root
    vlm = load(server.url + typed)
    assert vlm.ask(None).text == 'Hello'
    assert vlm.facts == {'backend': 'server', 'url': server.url + root, 'server_model': 'served'}


def test_several_models_need_a_name(server):
    server.listings = [listing('llava:latest', 'qwen3-vl:2b')]
    with pytest.raises(ModelError, match=r'has llava:latest, qwen3-vl:2b. Set server_model'):
        load(server.url)


@pytest.mark.parametrize(('name', 'warns'), [('qwen', False), ('llava', False), ('qwem', True)])
def test_a_given_name_is_sent_with_a_warning_if_it_is_not_listed(server, caplog, name, warns):
    server.listings = [listing('llava:latest', 'qwen')]
    load(server.url, server_model=name).ask(None)
    assert server.asked['model'] == name
    assert ("Did you mean 'qwen'?" in caplog.text) == warns


@pytest.mark.parametrize('reply', [Whole(404, 'Not Found'), Whole(200, {'data': None})])
def test_a_server_that_lists_nothing_needs_a_name(server, reply):
    server.listings = [reply]
    with pytest.raises(ModelError, match='lists no model'):
        load(server.url)
    assert load(server.url, server_model='mine').ask(None).text == 'Hello'


def test_a_web_page_is_not_an_api(server):
    server.listings = [Whole(200, '<html>\x1b[2JWelcome</html>' + 'x' * 9000)]
    with pytest.raises(ModelError, match=r'other than JSON \(<html> \[2JWelcome') as raised:
        load(server.url)
    assert len(str(raised.value)) < 600


def test_a_server_that_is_loading_is_waited_for_until_the_time_is_up(server):
    server.listings = [LOADING, listing('late')]
    assert load(server.url).facts['server_model'] == 'late'
    server.listings = [LOADING]
    with pytest.raises(BusyError, match='Loading model'):
        load(server.url, server_timeout=1)


def test_a_closed_port_is_named():
    with socket.socket() as reserved:
        reserved.bind(('127.0.0.1', 0))
        url = f'http://127.0.0.1:{reserved.getsockname()[1]}'
        with pytest.raises(ModelError, match=f'Cannot reach the server at {url}.*is running'):
            load(url)


@pytest.mark.parametrize('seconds', [0.0, -1.0, float('nan'), float('inf')])
def test_the_time_limit_must_be_one(server, seconds):
    with pytest.raises(BadRequestError, match='server_timeout'):
        load(server.url, server_timeout=seconds)


def test_a_closed_model_asks_nothing(vlm, server):
    vlm.close()
    with pytest.raises(NotReadyError):
        vlm.ask(None)
    assert len(server.seen) == 1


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


def test_the_key_is_a_bearer_token(server, monkeypatch):
    load(server.url)
    monkeypatch.setenv('AXVLM_API_KEY', f'{SECRET}\n')
    load(server.url).ask(None)
    assert [seen.authorization for seen in server.seen] == [None, *[f'Bearer {SECRET}'] * 2]


def test_credentials_and_a_query_in_the_url_are_sent(server):
    load(server.url.replace('//', '//robot:a%2Fb@') + '/v1?version=2').ask(None)
    assert server.seen[-1].authorization == 'Basic ' + b64encode(b'robot:a/b').decode()
    assert server.seen[-1].path == '/v1/chat/completions?version=2'


def shown_by(action):
    with pytest.raises(VlmError) as raised:
        action()
    return ''.join(traceback.format_exception(raised.value))


@pytest.mark.parametrize('place', ['key', 'password', 'query'])
@pytest.mark.parametrize(
    'echo',
    [
        Whole(401, {'error': {'message': f'Incorrect API key: {SECRET}'}}),
        Whole(500, 'x' * 392 + SECRET),
        Whole(308, '', headers=[('Location', f'/v2/chat/completions?key={SECRET}')]),
        [{'error': SECRET}],
        [{'choices': SECRET}],
        [f'data: {SECRET}\n\n'.encode()],
    ],
)
def test_a_secret_is_never_shown_even_if_the_server_echoes_it(
    server, monkeypatch, caplog, place, echo
):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, 'httpcore2.http11')
    if place == 'key':
        monkeypatch.setenv('AXVLM_API_KEY', SECRET)
    urls = {
        'password': server.url.replace('//', f'//robot:{SECRET}@'),
        'query': f'{server.url}?key={SECRET}',
    }
    server.replies = [echo]
    vlm = load(urls.get(place, server.url))
    assert SECRET[:6] not in shown_by(lambda: vlm.ask(None)) + caplog.text + str(vlm.facts)


@pytest.mark.parametrize(
    'form',
    [
        'http://',
        'http://u:{}@',
        'http://u:{}@{}0000000',
        'http://u:{}#x@{}',
        'http://u:{}@[{}',
        'http://u:{}/x@{}',
        'http://u:{}@a..b',
    ],
)
def test_a_malformed_url_is_refused_unseen(server, monkeypatch, form):
    monkeypatch.delattr(socket, 'getaddrinfo')
    url = form.format(SECRET, server.url.removeprefix('http://'))
    shown = shown_by(lambda: load(url))
    assert 'URL is malformed' in shown
    assert SECRET not in shown


def test_a_key_that_no_header_can_hold_is_refused_unseen(server, monkeypatch):
    monkeypatch.setenv('AXVLM_API_KEY', f'{SECRET}\nsecond line')
    shown = shown_by(lambda: load(server.url))
    assert 'AXVLM_API_KEY holds' in shown
    assert SECRET not in shown


def test_proxy_variables_are_ignored(server, monkeypatch):
    with ScriptedServer() as proxy:
        for name in ('http_proxy', 'all_proxy'):
            monkeypatch.setenv(name, proxy.url)
        monkeypatch.setenv('no_proxy', '')
        assert load(server.url).ask(None).text == 'Hello'
        assert not proxy.seen


def test_showing_a_model_does_not_import_the_http_client():
    code = 'import sys, axvlm_ros.backends.server; sys.exit("httpx2" in sys.modules)'
    assert subprocess.run([sys.executable, '-c', code]).returncode == 0


def test_a_redirect_does_not_take_the_key_elsewhere(server):
    with ScriptedServer() as other:
        server.listings = [Whole(307, '', headers=[('Location', f'{other.url}/v1/models')])]
        with pytest.raises(ModelError, match=f'redirects .*{other.url}.*give the final URL'):
            load(server.url)
        assert not other.seen


@pytest.mark.parametrize(
    ('model', 'shown'),
    [
        ('https://u:p@ss/word@host:1/v1?key=k#x', 'https://host:1/v1'),
        ('HTTP://host', 'HTTP://host'),
        ('/models/a@b?c', '/models/a@b?c'),
    ],
)
def test_any_value_of_model_can_be_shown(model, shown):
    assert without_secrets(model) == shown
