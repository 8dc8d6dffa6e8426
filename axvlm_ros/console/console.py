"""The console's ROS side: it follows the node while a page is open, and does what pages ask.

One thread makes every call to it, and spins its client, so it needs no locks.
"""

import math
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from time import monotonic

from axvlm_ros.console.asking import Asking
from axvlm_ros.console.entries import Entries
from axvlm_ros.console.entry import Entry
from axvlm_ros.console.live_views import LiveViews
from axvlm_ros.console.page import Message, Page
from axvlm_ros.console.state import state_message
from axvlm_ros.console.watch_editing import watch_parameters
from axvlm_ros.console.watch_history import WatchHistory
from axvlm_ros.dispatch import Settings
from axvlm_ros.errors import BadRequestError
from axvlm_ros.ros.tools.client import Client
from axvlm_ros.ros.tools.evidence_feed import EvidenceFeed
from axvlm_ros.ros.tools.remote_node import RemoteNode
from axvlm_ros.ros.tools.remote_requests import RemoteRequests

Reply = Callable[..., None]
"""Takes the reply's `error`, or its other fields by name."""

_SPIN, _IDLE_SPIN = 0.03, 0.2  # Seconds that a page's request, or a first page, may have to wait.
_GRAPH_PERIOD = 0.5
_HEARTBEAT = 1.0  # The state is sent this often, so that a page can tell when it is cut off.


class Console:
    def __init__(self, client: Client, name: str, folder: Path) -> None:
        self._client = client
        self._folder = folder
        self._pages: set[Page] = set()
        self._remote = remote = RemoteNode(client.node, name)
        self._requests = RemoteRequests(client.node, remote)
        self._evidence: EvidenceFeed | None = None
        self._entries = Entries(self._on_entry)
        self._watches = WatchHistory(client.node, remote, self._send)
        self.views = LiveViews(client.node, remote)
        self._asking = Asking(remote, self._requests, self._entries, self.views)
        self._settings: Settings | None = None
        """The node's, as they were last known."""
        self._run = 0
        self._shown: object = None
        self._next_state = self._next_graph_query = -math.inf

    def spin(self) -> None:
        self._client.spin_once(_SPIN if self._pages else _IDLE_SPIN)
        self._client.check()
        if self._pages:
            self._follow_node()
            self._watches.send_new_readings()

    def join(self, page: Page) -> None:
        if not self._pages:
            self._evidence = EvidenceFeed(
                self._client.node, self._remote.name, self._entries.add_evidence
            )
        self._pages.add(page)
        self._next_state = -math.inf
        self._follow_node()
        for reading in self._watches:
            page.send(reading)
        for entry in sorted(self._entries, key=lambda entry: entry.time):
            page.send(entry.to_message(), entry.id)

    def leave(self, page: Page) -> None:
        """After the last page, the console costs the robot nothing."""
        self._pages.discard(page)
        if not self._pages and self._evidence:
            for entry in self._entries:
                if entry.pending and entry.cancel:
                    entry.cancel()
            for subscriber in (self._evidence, self._watches, self.views, self._remote):
                subscriber.close()
            self._evidence = None

    def close(self) -> None:
        self._requests.close()

    def handle(self, page: Page, command: Message, reply: Reply) -> None:
        """Do any command but `save`. It replies once, now or later, or else raises."""
        match command['type']:
            case 'ask' | 'find' | 'recall' as kind:
                reply(entry=getattr(self._asking, kind)(command).id)
            case 'cancel':
                if (entry := self.entry(command['entry'])).pending and entry.cancel:
                    entry.cancel()
                reply()
            case 'hold':
                page.held = self.entry(command['entry'])
                reply()
            case 'set_watch' | 'remove_watch':
                self._remote.require_settings()
                self._remote.parameters.change(partial(watch_parameters, command), reply)

    def entry(self, entry_id: str) -> Entry:
        held = (page.held for page in self._pages if page.held and page.held.id == entry_id)
        if not (entry := self._entries.get(entry_id) or next(held, None)):
            raise BadRequestError('The console has forgotten that answer. Ask again.')
        return entry

    def settings_of(self, entry: Entry) -> Settings:
        """An answer may have come before the node's parameters were first read."""
        return entry.settings or self._remote.require_settings()

    def _on_entry(self, entry: Entry) -> None:
        if entry.evidence and not entry.settings:
            entry.settings = self._remote.settings
        self._send(entry.to_message(), entry.id)

    def _follow_node(self) -> None:
        remote = self._remote
        remote.tick()
        if remote.run != self._run:  # Its cameras and watches may be others now.
            self._run = remote.run
            self.views.close()
            self._watches.close()
        if remote.settings:
            self._settings = remote.settings
            self._watches.follow(remote.settings)
            self._entries.keep_watches(remote.settings.watches)
        if monotonic() >= self._next_graph_query:
            self._next_graph_query = monotonic() + _GRAPH_PERIOD
            self.views.tick()
        shown = (remote.status, remote.run, remote.health, self._settings)
        if shown != self._shown or monotonic() >= self._next_state:
            self._shown, self._next_state = shown, monotonic() + _HEARTBEAT
            self._send(state_message(remote, self._settings, self._folder), 'state')

    def _send(self, message: Message, subject: Hashable = None) -> None:
        for page in self._pages:
            page.send(message, subject)
