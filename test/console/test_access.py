"""The guards, on a server that listens on loopback whichever address it is told that it has."""

import asyncio
import socket

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient as Client
from aiohttp.test_utils import TestServer as Server

from axvlm_ros.console.access import Access
from axvlm_ros.console.listener import TOKEN_VARIABLE, access_for, address_of, listen
from axvlm_ros.errors import BadRequestError

TOKEN = 'a-token-of-enough-letters'
LOCAL, SHARED = Access('127.0.0.1', ''), Access('0.0.0.0', TOKEN)


def statuses(access, *paths, **headers):
    """Of requests in a row from one browser, which keeps its cookies."""

    async def answer(request):
        return web.Response()

    async def visit():
        app = web.Application(middlewares=[access.guard])
        app.router.add_get('/{path:.*}', answer)
        async with Client(Server(app, host='127.0.0.1')) as client:
            return [(await client.get(path, headers=headers)).status for path in paths]

    return asyncio.run(visit())


@pytest.mark.parametrize('host', ['127.0.0.1:8650', 'localhost:9000', 'LOCALHOST', '[::1]:8650'])
def test_loopback_is_served_on_any_port_as_through_an_ssh_tunnel(host):
    assert statuses(LOCAL, '/', Host=host, Origin=f'http://{host}') == [200]


@pytest.mark.parametrize('host', ['site.example', '127.0.0.1.example', '192.0.2.1', '[', 'a:b'])
def test_another_name_for_loopback_is_refused(host):
    assert statuses(LOCAL, '/', Host=host) == [403]


@pytest.mark.parametrize('origin', ['http://site.example', 'http://localhost:9000', 'null', ''])
def test_a_page_of_another_origin_is_refused(origin):
    assert statuses(LOCAL, '/events', Host='localhost:8650', Origin=origin) == [403]


def test_a_shared_console_goes_by_its_addresses_and_its_hosts_name_alone():
    hosts = ['192.0.2.1:8650', f'{socket.gethostname()}.local', 'site.example']
    assert [statuses(SHARED, '/', Host=host) for host in hosts] == [[401], [401], [403]]


def test_nothing_is_served_until_the_token_has_been_given_once():
    wrong = ['/', '/static/main.js', '/events', '/?token=', '/?token=%C3%A9', f'/?token={TOKEN}x']
    right = [f'/?token={TOKEN}', '/events']
    assert statuses(SHARED, *wrong, *right) == [401] * len(wrong) + [200, 200]


@pytest.mark.parametrize('host', ['0.0.0.0', '::', '192.0.2.1', 'robot.example', '0'])
def test_any_address_but_loopback_gets_a_token_of_its_own(host, monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    assert len({access_for(host).token, access_for(host).token, access_for('::1').token}) == 3
    assert access_for('127.0.0.1').token == ''


def test_a_chosen_token_holds_on_loopback_too_and_must_be_long(monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    with listen('127.0.0.1', 0) as listener:
        port = listener.getsockname()[1]
        address = address_of(listener, access_for('127.0.0.1'))
    assert address == f'http://127.0.0.1:{port}/?token={TOKEN}'
    monkeypatch.setenv(TOKEN_VARIABLE, '1234')
    with pytest.raises(BadRequestError, match='16 to 200'):
        access_for('127.0.0.1')


def test_a_port_in_use_names_the_remedy():
    with listen('127.0.0.1', 0) as taken, pytest.raises(BadRequestError, match='another --port'):
        listen('127.0.0.1', taken.getsockname()[1])
