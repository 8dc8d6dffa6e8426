"""The web server: the page's files, its two kinds of WebSocket, and the frames of answers."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar

from aiohttp import WSMsgType, web

from axvlm_ros.console.access import Access, add_headers
from axvlm_ros.console.commands import TRUTH_FIELDS, check_command, read_command
from axvlm_ros.console.console import Console
from axvlm_ros.console.live_view import LiveView
from axvlm_ros.console.page import Message, Page
from axvlm_ros.console.pictures import MAX_SIDE, upright_jpeg
from axvlm_ros.errors import BadRequestError, VlmError
from axvlm_ros.frames.history import Frame
from axvlm_ros.replay.cases.checks import Truth
from axvlm_ros.replay.cases.folder import CaseFolder

_STATIC = Path(__file__).with_name('static')
_MAX_COMMAND_BYTES = 1 << 20
_PING_PERIOD = 10.0  # A phone that has left the network must not keep its cameras subscribed.
_MIN_WIDTH = 16

_Result = TypeVar('_Result')


class Server:
    """It runs in an event loop, and hands all that touches ROS to the console's own thread."""

    def __init__(self, console: Console, cases: CaseFolder, access: Access) -> None:
        self._console = console
        self._cases = cases
        self._ros_thread = ThreadPoolExecutor(1, 'ros')
        self._sockets: set[asyncio.Task[Any]] = set()
        self._app = web.Application(middlewares=[access.guard])
        self._app.on_response_prepare.append(add_headers)
        self._app.add_routes(
            [
                web.get('/', self._serve_page),
                web.static('/static', _STATIC, follow_symlinks=True),  # As colcon may install them.
                web.get('/events', self._serve_events),
                web.get('/camera/{name}', self._serve_camera),
                web.get('/frames/{entry}', self._serve_frame),
            ]
        )

    async def serve(self, listener: socket.socket) -> None:
        """Until it is canceled, or the console's client raises."""
        runner = web.AppRunner(self._app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        with self._ros_thread:
            try:
                await web.SockSite(runner, listener).start()
                while True:
                    await self._in_ros(self._console.spin)
            finally:
                for task in self._sockets:
                    task.cancel()
                await runner.cleanup()

    async def _in_ros(self, call: Callable[..., _Result], *arguments: Any) -> _Result:
        future = self._ros_thread.submit(call, *arguments)
        return await asyncio.shield(asyncio.wrap_future(future))

    @asynccontextmanager
    async def _websocket(self, request: web.Request) -> AsyncIterator[web.WebSocketResponse]:
        websocket = web.WebSocketResponse(
            heartbeat=_PING_PERIOD, max_msg_size=_MAX_COMMAND_BYTES, compress=False
        )
        await websocket.prepare(request)
        self._sockets.add(request.task)
        try:
            with suppress(ConnectionError):
                yield websocket
        finally:
            self._sockets.discard(request.task)

    async def _serve_page(self, request: web.Request) -> web.StreamResponse:
        return web.FileResponse(_STATIC / 'index.html')

    async def _serve_frame(self, request: web.Request) -> web.StreamResponse:
        try:
            width = min(max(int(request.query.get('width', MAX_SIDE)), _MIN_WIDTH), MAX_SIDE)
            entry = await self._in_ros(self._console.entry, request.match_info['entry'])
        except (ValueError, VlmError) as error:
            raise web.HTTPNotFound(text=str(error)) from error
        if not (scene := entry.evidence and entry.evidence.scene):
            raise web.HTTPNotFound(text='That answer has no frame.')
        jpeg = await asyncio.to_thread(upright_jpeg, scene, width)
        return web.Response(body=jpeg, content_type='image/jpeg')

    async def _serve_camera(self, request: web.Request) -> web.StreamResponse:
        """One picture for each that the page asks for, so none is ever queued for a slow one."""
        name, views = request.match_info['name'], self._console.views
        async with self._websocket(request) as websocket:
            if view := await self._in_ros(views.open, name):
                try:
                    shown = None
                    while (await websocket.receive()).type is WSMsgType.TEXT and not view.is_closed:
                        shown = await _send_picture(websocket, view, shown)
                finally:
                    await self._in_ros(views.leave, name, view)
        return websocket

    async def _serve_events(self, request: web.Request) -> web.StreamResponse:
        async with self._websocket(request) as websocket:
            page = Page()
            parts = (self._read(websocket, page), _write(websocket, page))
            tasks = [asyncio.create_task(each) for each in (*parts, page.has_fallen_behind.wait())]
            try:
                await self._in_ros(self._console.join, page)
                done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                done.pop().result()
            finally:
                for task in tasks:
                    task.cancel()
                await self._in_ros(self._console.leave, page)
        return websocket

    async def _read(self, websocket: web.WebSocketResponse, page: Page) -> None:
        while (received := await websocket.receive()).type is WSMsgType.TEXT:
            reply = partial(_reply, page, None)
            try:
                command = read_command(received.data)
                reply = partial(_reply, page, command.get('id'))
                check_command(command)
                if command['type'] == 'save':
                    reply(**await self._save(command))
                else:
                    await self._in_ros(self._console.handle, page, command, reply)
            except VlmError as error:
                reply(str(error))

    async def _save(self, command: Message) -> Message:
        entry = await self._in_ros(self._console.entry, command['entry'])
        if entry.unsavable or not entry.evidence:
            raise BadRequestError(entry.unsavable)
        settings = await self._in_ros(self._console.settings_of, entry)
        truth = Truth(**{key: command[key] for key in TRUTH_FIELDS if key in command})
        saved = await asyncio.to_thread(self._cases.save, entry.evidence, settings, truth)
        return {'spec': str(saved.spec), 'picture': str(saved.picture), 'command': saved.command}


def _reply(page: Page, to: object, error: str = '', **fields: Any) -> None:
    page.send({'type': 'reply', 'to': to, 'error': error, **fields})


async def _write(websocket: web.WebSocketResponse, page: Page) -> None:
    while True:
        message = await page.next_message()
        await websocket.send_str(json.dumps(message | {'now': monotonic()}))


async def _send_picture(
    websocket: web.WebSocketResponse, view: LiveView, shown: Frame | None
) -> Frame | None:
    """The frame that the page shows from now on."""
    try:
        picture = await view.next_picture(shown)
    except VlmError as error:
        await asyncio.sleep(0.25)  # The page asks again at once.
        await websocket.send_json({'problem': str(error)})
        return None
    if not picture:
        await websocket.send_json({})
        return shown
    age = monotonic() - picture.frame.arrived
    await websocket.send_json({**asdict(picture.geometry), 'age': age})
    await websocket.send_bytes(picture.jpeg)
    return picture.frame
