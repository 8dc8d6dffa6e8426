"""Follow-up questions about the same frames, bounded in number, length, bytes and idle time."""

from collections import OrderedDict
from dataclasses import dataclass, replace
from typing import Any

from axvlm_ros.dispatch.clock import Clock
from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.engine import Turn
from axvlm_ros.frames.video import held_bytes

MAX_CONVERSATIONS = 16
MAX_TURNS = 8
MAX_BYTES = 64_000_000


@dataclass(frozen=True)
class Conversation:
    scene: Scene
    started: float
    """Robot time at which `scene.age` was measured."""
    turns: tuple[Turn, ...] = ()
    last_used: float = 0.0
    """Robot time."""
    reference: Scene | None = None
    """The earlier frame that the model was given in place of `scene`, which looked the same."""

    @property
    def shown(self) -> Scene:
        """What the model is given, at every turn."""
        return self.reference or self.scene

    @property
    def messages(self) -> list[Any]:
        """All the frames that it holds on to."""
        return [*self.scene.messages, *(self.reference.messages if self.reference else ())]

    def scene_at(self, now: float) -> Scene:
        """The scene with its age brought up to `now`."""
        return self.scene.aged(now - self.started)


class Conversations:
    """The least recently used is forgotten first; its id then starts afresh."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._by_id: OrderedDict[str, Conversation] = OrderedDict()

    def resume(self, name: str) -> Conversation | None:
        """The conversation with that id, if there is one; it is no longer idle."""
        if conversation := self._by_id.get(name):
            self._keep(name, conversation)
        return conversation

    def extend(self, name: str, conversation: Conversation, turn: Turn) -> None:
        self._keep(name, replace(conversation, turns=(*conversation.turns, turn)[-MAX_TURNS:]))
        while len(self._by_id) > MAX_CONVERSATIONS or (
            len(self._by_id) > 1 and self._bytes() > MAX_BYTES
        ):
            self._by_id.popitem(last=False)

    def expire(self, timeout: float) -> None:
        """Forget those that have been idle for `timeout` seconds; with 0, none."""
        for name, conversation in list(self._by_id.items()):
            if timeout and self._clock.has_reached(conversation.last_used + timeout):
                del self._by_id[name]

    def _keep(self, name: str, conversation: Conversation) -> None:
        self._by_id[name] = replace(conversation, last_used=self._clock.now)
        self._by_id.move_to_end(name)

    def _bytes(self) -> int:
        return sum(len(name) + held_bytes(each.messages) for name, each in self._by_id.items())
