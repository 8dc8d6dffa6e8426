"""A real `axvlm console` and node, as a page's sockets see them."""

import asyncio
import json
import re
import signal
import sys
from contextlib import asynccontextmanager
from io import BytesIO

import numpy as np
import psutil
import pytest
from aiohttp import ClientSession, WSServerHandshakeError
from PIL import Image

from axvlm_ros.ros.tools.processes import running
from test.console.page_rig import ALL_BLUE, ALL_RED, start_rig
from test.pictures import BLUE, RED
from test.ros.colour_server import ENDLESS_QUESTION, ColourServer


@pytest.fixture(scope='module')
def rig(tmp_path_factory):
    with start_rig(tmp_path_factory.mktemp('server')) as rig:
        rig.show(ALL_RED)
        yield rig


class Visitor:
    def __init__(self, session, events):
        self.session, self.events = session, events

    async def until(self, kind, condition=lambda _: True):
        async def read():
            while (message := await self.events.receive_json())['type'] != kind or not condition(
                message
            ):
                pass
            return message

        return await asyncio.wait_for(read(), 60)

    async def error_of(self, command):
        await self.events.send_str(command if isinstance(command, str) else json.dumps(command))
        return (await self.until('reply'))['error']


@asynccontextmanager
async def visit(url):
    async with ClientSession(url) as session, session.ws_connect('/events') as events:
        visitor = Visitor(session, events)
        await visitor.until('state', lambda state: state['node']['status'] == 'ready')
        yield visitor


async def next_colour(camera):
    while True:
        await camera.send_str('next')
        if 'width' in await camera.receive_json():
            return np.asarray(Image.open(BytesIO(await camera.receive_bytes())))[0, 0]


def test_it_subscribes_only_while_a_page_is_open_and_to_the_cameras_that_it_shows(rig):
    def subscribers():
        topics = ('/front', '/rear', '/diagnostics', '/vlm/evidence', '/vlm/watch/standing')
        return [rig.client.node.count_subscribers(topic) for topic in topics]

    async def look():
        async with visit(rig.url) as visitor, visitor.session.ws_connect('/camera/front') as camera:
            await next_colour(camera)
            rig.client.wait_for(lambda: subscribers() == [2, 1, 1, 1, 1], 'its subscriptions')
            return subscribers()

    rig.client.wait_for(lambda: subscribers() == [1, 1, 0, 0, 0], "the node's alone")
    assert asyncio.run(look()) == [2, 1, 1, 1, 1]
    rig.client.wait_for(lambda: subscribers() == [1, 1, 0, 0, 0], 'its subscriptions to end')


def test_a_slow_page_skips_to_the_newest_frame(rig):
    async def look():
        async with visit(rig.url) as visitor:
            slow, quick = [await visitor.session.ws_connect('/camera/front') for _ in range(2)]
            first = await next_colour(slow)
            rig.show(ALL_BLUE)
            while (await next_colour(quick)).argmax() != 2:
                pass
            return first, await next_colour(slow)

    rig.show(ALL_RED)
    assert np.abs(np.array(asyncio.run(look()), int) - (RED, BLUE)).max() < 8


def test_every_route_is_guarded(rig):
    async def try_routes():
        async with ClientSession(rig.url) as session:
            for path in ('/events', '/camera/front'):
                with pytest.raises(WSServerHandshakeError, match='403'):
                    await session.ws_connect(path, origin='http://site.example')
            for path in ('/', '/static/main.js', '/frames/1'):
                assert (await session.get(path, headers={'Host': 'site.example'})).status == 403
            assert (await session.get('/frames/1?width=x')).status == 404
            return (await session.get('/')).headers['Content-Security-Policy']

    assert "frame-ancestors 'none'" in asyncio.run(try_routes())
    listening = psutil.Process(rig.console.pid).net_connections('tcp')
    assert {each.laddr.ip for each in listening} == {'127.0.0.1'}


def test_a_bad_request_gets_its_reason_and_changes_nothing(rig):
    watch = {'type': 'set_watch', 'name': 'door', 'question': 'Is it open?', 'is_new': True}
    refusals = [
        ('{', 'cannot read'),
        ('[]', 'JSON object'),
        ('[' * 100_000, 'cannot read'),
        ({'type': 'drive'}, 'one of: ask'),
        ({'type': 'ask', 'question': '\ud83d'}, 'cannot read'),
        ({'type': 'ask', 'question': 'x' * 9000}, '8,?192'),
        ({'type': 'ask', 'camera': 'roof'}, 'front, rear'),
        ({'type': 'ask', 'roi': [0, 0, float('nan'), 1]}, 'roi'),
        ({'type': 'ask', 'roi': [0, 0, 1, 1]}, 'no picture'),
        ({'type': 'ask', 'choices': ['only']}, 'choices'),
        ({'type': 'recall', 'thing': ' '}, 'thing'),
        ({'type': 'save', 'entry': 'none'}, 'forgotten'),
        (watch | {'name': 'standing'}, 'already'),
        (watch | {'name': ''}, 'needs a name'),
        (watch | {'name': 'the door'}, 'the door'),
        (watch | {'name': 'a.b'}, 'a.b'),
        (watch | {'question': ' '}, 'needs a question'),
        (watch | {'on_above': 0.2}, 'at most on_above'),
        (watch | {'period': 10**400}, 'period'),
    ]

    async def try_all():
        async with visit(rig.url) as visitor:
            for command, reason in refusals:
                assert re.search(reason, await visitor.error_of(command)), command
            return await visitor.until('state')

    assert [each['name'] for each in asyncio.run(try_all())['watches']] == ['standing']


def test_a_question_is_canceled_when_the_last_page_leaves(rig):
    async def ask_and_leave():
        async with visit(rig.url) as visitor:
            await visitor.events.send_json({'type': 'ask', 'question': ENDLESS_QUESTION})
            await visitor.until('entry', lambda entry: entry['text'] == 'Well')

    asyncio.run(ask_and_leave())
    assert rig.server.hung_up.wait(30)


def test_the_demo_starts_a_camera_a_node_and_the_page_and_ends_them_all(tmp_path):
    async def look(url):
        async with visit(url) as visitor, visitor.session.ws_connect('/camera/front') as camera:
            await next_colour(camera)
            return await visitor.until('reading', lambda reading: reading['state'] is not None)

    log = tmp_path / 'log'
    with ColourServer() as server, log.open('w') as file:
        demo = ['demo', '--console', '--port', '0', '--model', server.url]
        with running('The demo', [sys.executable, '-m', 'axvlm_ros.cli', *demo], file) as child:
            while not (address := re.search(r'(http://\S+/)\n', log.read_text())):
                child.check()
                server.hung_up.wait(0.1)
            assert asyncio.run(look(address[1]))['watch'] in ('person', 'cat')
            started = psutil.Process(child.process.pid).children()
            child.process.send_signal(signal.SIGTERM)
            assert child.process.wait(60) == 0
    assert len(started) >= 2
    assert not any(each.is_running() for each in started)
    assert 'Traceback' not in log.read_text()
