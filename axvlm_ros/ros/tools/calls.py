"""Calls that end even if the node never replies, for clients that must not wait."""

from collections.abc import Callable
from time import monotonic
from typing import Any, NamedTuple

OnFailure = Callable[[str], object]


class _Call(NamedTuple):
    deadline: float
    on_failure: OnFailure


class Calls:
    """Each call ends once: with its reply, or with words for why there is none."""

    def __init__(self) -> None:
        self._under_way: dict[Any, _Call] = {}

    def start(
        self,
        client: Any,
        request: Any,
        timeout: float,
        on_reply: Callable[[Any], object],
        on_failure: OnFailure = lambda _: None,
    ) -> None:
        if client.service_is_ready():
            self.follow(client.call_async(request), timeout, on_reply, on_failure)
        else:
            on_failure(f'Nothing serves {client.srv_name}. Is the node running, and up to date?')

    def follow(
        self, future: Any, timeout: float, on_reply: Callable[[Any], object], on_failure: OnFailure
    ) -> None:
        def on_done(_: Any) -> None:
            if self._under_way.pop(future, None):
                on_reply(future.result())

        self._under_way[future] = _Call(monotonic() + timeout, on_failure)
        future.add_done_callback(on_done)

    def expire(self) -> None:
        late = [future for future, call in self._under_way.items() if call.deadline < monotonic()]
        self._fail(late, 'The node has not replied. Check its log and the network, and try again.')

    def fail_all(self, why: str) -> None:
        self._fail(list(self._under_way), why)

    def _fail(self, futures: list[Any], why: str) -> None:
        for future in futures:
            call = self._under_way.pop(future)
            future.cancel()  # Its client then forgets it.
            call.on_failure(why)
