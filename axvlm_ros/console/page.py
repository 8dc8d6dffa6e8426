"""An open page, and the messages that wait for it."""

import asyncio
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from axvlm_ros.console.entry import Entry

Message = dict[str, Any]

MAX_WAITING = 5000
"""More than a new page is sent at once. A page that is further behind has to connect afresh."""


class Page:
    """Create it on the server's thread. Any thread may `send`."""

    def __init__(self) -> None:
        self.held: Entry | None = None
        """The entry that it is about to save, which must not be forgotten meanwhile."""
        self._loop = asyncio.get_running_loop()
        self._waiting: dict[Hashable, Message] = {}
        self._has_news = asyncio.Event()
        self.has_fallen_behind = asyncio.Event()

    def send(self, message: Message, subject: Hashable = None) -> None:
        """It replaces a message about the same `subject` that is still waiting."""
        self._loop.call_soon_threadsafe(self._add, subject or object(), message)

    async def next_message(self) -> Message:
        while not self._waiting:
            self._has_news.clear()
            await self._has_news.wait()
        return self._waiting.pop(next(iter(self._waiting)))

    def _add(self, subject: Hashable, message: Message) -> None:
        if len(self._waiting) >= MAX_WAITING:
            self.has_fallen_behind.set()
        else:
            self._waiting[subject] = message
            self._has_news.set()
