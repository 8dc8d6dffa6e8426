"""What was read last, within a bound."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable


class Cache:
    """The least recently used bytes go first. One for all open bags keeps their sum bounded too."""

    def __init__(self, max_count: int, max_bytes: int) -> None:
        self._max_count = max_count
        self._max_bytes = max_bytes
        self._items: OrderedDict[tuple[object, Hashable], bytes] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, owner: object, key: Hashable, read: Callable[[], bytes], size: int = 0) -> bytes:
        """Room is made for `size` bytes before they are read."""
        with self._lock:
            if (owner, key) not in self._items:
                self._make_room(size)
                data = read()
                self._make_room(len(data))
                self._items[owner, key] = data
                self._bytes += len(data)
            self._items.move_to_end((owner, key))
            return self._items[owner, key]

    def forget(self, owner: object) -> None:
        with self._lock:
            for key in [key for key in self._items if key[0] is owner]:
                self._bytes -= len(self._items.pop(key))

    def _make_room(self, size: int) -> None:
        while self._items and (
            len(self._items) >= self._max_count or self._bytes + size > self._max_bytes
        ):
            self._bytes -= len(self._items.popitem(last=False)[1])
