"""The readings of each watch since a page has been open, so that a second one has them too."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from time import monotonic
from typing import Any, NamedTuple

from axvlm_ros.console.page import Message
from axvlm_ros.dispatch import Settings
from axvlm_ros.ros.tools.remote_node import RemoteNode
from axvlm_ros.ros.tools.watch_feed import WatchFeed

MAX_READINGS = 150


class _Followed(NamedTuple):
    subject: tuple[str, str]
    feed: WatchFeed
    readings: deque[Message]


class WatchHistory:
    def __init__(self, node: Any, remote: RemoteNode, send: Callable[[Message], object]) -> None:
        self._node = node
        self._remote = remote
        self._send = send
        self._watches: dict[str, _Followed] = {}

    def __iter__(self) -> Iterator[Message]:
        return (reading for watch in self._watches.values() for reading in watch.readings)

    def follow(self, settings: Settings) -> None:
        """A watch that is about something else now starts afresh."""
        subjects = {name: (each.question, each.camera) for name, each in settings.watch.items()}
        for name, watch in list(self._watches.items()):
            if name not in subjects:
                self._watches.pop(name).feed.close()
            elif watch.subject != subjects[name]:
                # Its feed stays: a new one would be sent the old wording's latched state.
                watch.readings.clear()
                self._watches[name] = watch._replace(subject=subjects[name])
        for name in subjects.keys() - self._watches.keys():
            feed = WatchFeed(self._node, f'{self._remote.name}/watch/{name}')
            self._watches[name] = _Followed(subjects[name], feed, deque(maxlen=MAX_READINGS))

    def send_new_readings(self) -> None:
        for name, watch in self._watches.items():
            if reading := watch.feed.take(self._remote.health.get(f'watch {name}')):
                message = {
                    'type': 'reading',
                    'watch': name,
                    'time': monotonic(),
                    'state': reading.state,
                    'probability': None if math.isnan(reading.probability) else reading.probability,
                    'problem': reading.problem,
                }
                watch.readings.append(message)
                self._send(message)

    def close(self) -> None:
        while self._watches:
            self._watches.popitem()[1].feed.close()
