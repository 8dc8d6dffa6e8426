"""Follow-up questions about the same frames, bounded in number, length and bytes."""

from collections import OrderedDict
from dataclasses import dataclass, replace

from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.engine import Turn

MAX_CONVERSATIONS = 16
MAX_TURNS = 8
MAX_BYTES = 64_000_000


@dataclass(frozen=True)
class Conversation:
    scene: Scene
    started: float
    """Robot time at which `scene.age` was measured."""
    turns: tuple[Turn, ...] = ()

    def scene_at(self, now: float) -> Scene:
        """The scene with its age brought up to `now`."""
        return replace(self.scene, age=self.scene.age + max(now - self.started, 0.0))


class Conversations:
    """The least recently used is forgotten first; its id then starts afresh."""

    def __init__(self) -> None:
        self._by_id: OrderedDict[str, Conversation] = OrderedDict()

    def get(self, name: str) -> Conversation | None:
        return self._by_id.get(name)

    def extend(self, name: str, conversation: Conversation, turn: Turn) -> None:
        self._by_id[name] = replace(conversation, turns=(*conversation.turns, turn)[-MAX_TURNS:])
        self._by_id.move_to_end(name)
        while len(self._by_id) > MAX_CONVERSATIONS or (
            len(self._by_id) > 1 and self._bytes() > MAX_BYTES
        ):
            self._by_id.popitem(last=False)

    def _bytes(self) -> int:
        return sum(
            len(name) + sum(len(message.data) for message in conversation.scene.messages)
            for name, conversation in self._by_id.items()
        )
