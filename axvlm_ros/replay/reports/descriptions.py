"""An MCAP of the answers at their frames' times, to open beside the recording."""

import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from mcap.writer import Writer

from axvlm_ros.dispatch import Query
from axvlm_ros.replay.bags.deserializing import ros_types
from axvlm_ros.replay.bags.files import OUR_LIBRARY
from axvlm_ros.replay.describing import Description
from axvlm_ros.replay.expectations import probability_of
from axvlm_ros.replay.reports.files import atomic_write

TOPIC = '/vlm/description'
INCOMPLETE_TOPIC = '/vlm/incomplete'
_STRING, _FLOAT = 'std_msgs/msg/String', 'std_msgs/msg/Float32'
_DEFINITIONS = {_STRING: b'string data', _FLOAT: b'float32 data'}
_LONGEST_NAME = 60


class DescriptionBag:
    """Gathers answers as they come. Nothing is on disk before `write`, so a kill leaves nothing."""

    def __init__(self, query: Query) -> None:
        self._topics = {'yes': '/vlm/probability'} if query.yes_no else _topics(query.choices)
        self._frames: list[tuple[int, str | None, list[float]]] = []

    def add(self, description: Description) -> None:
        """An unknown probability is NaN, as from the node, so that no plot holds the last one."""
        time_ns, answer = description.time_ns, description.answer
        known = (probability_of(choice, answer) for choice in self._topics)
        probabilities = [math.nan if each is None else each for each in known]
        self._frames.append((time_ns, answer.text if answer.ok else None, probabilities))

    def write(self, path: Path, cause: str = '') -> None:
        """`cause` says why the run ended early."""
        with atomic_write(path) as file:
            mcap = _Mcap(Writer(file))
            mcap.add_topic(TOPIC, _STRING)
            for choice, topic in self._topics.items():
                mcap.add_topic(topic, _FLOAT, choice=choice)
            for time_ns, text, probabilities in sorted(self._frames, key=lambda frame: frame[0]):
                if text is not None:
                    mcap.add(TOPIC, time_ns, text)
                for topic, probability in zip(self._topics.values(), probabilities, strict=True):
                    mcap.add(topic, time_ns, probability)
            if cause:
                mcap.add_topic(INCOMPLETE_TOPIC, _STRING)
                mcap.add(INCOMPLETE_TOPIC, max(frame[0] for frame in self._frames), cause)
            mcap.finish()


class _Mcap:
    """Topics of std_msgs, which have the one field `data`."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, tuple[int, str]] = {}
        writer.start('ros2', OUR_LIBRARY)

    def add_topic(self, topic: str, name: str, **metadata: str) -> None:
        if name not in self._schemas:
            self._schemas[name] = self._writer.register_schema(name, 'ros2msg', _DEFINITIONS[name])
        metadata = {key: _utf8(value) for key, value in metadata.items()}
        metadata['offered_qos_profiles'] = ''
        channel = self._writer.register_channel(topic, 'cdr', self._schemas[name], metadata)
        self._channels[topic] = channel, name

    def add(self, topic: str, time_ns: int, value: str | float) -> None:
        channel, name = self._channels[topic]
        message = ros_types().types[name](_utf8(value) if isinstance(value, str) else value)
        data = bytes(ros_types().serialize_cdr(message, name))
        self._writer.add_message(channel, time_ns, data, time_ns)

    def finish(self) -> None:
        self._writer.finish()


def _utf8(text: str) -> str:
    """Without the lone surrogates that stand for a command line's undecodable bytes."""
    return text.encode(errors='replace').decode()


def _topics(choices: Sequence[str]) -> dict[str, str]:
    """By choice. A ROS name has only ASCII letters, digits and single underscores."""
    names: dict[str, str] = {}
    for number, choice in enumerate(choices, 1):
        letters = unicodedata.normalize('NFKD', choice).encode('ascii', 'ignore').decode()
        name = re.sub('[^a-z0-9]+', '_', letters.lower())[:_LONGEST_NAME].strip('_')
        if not name[:1].isalpha():
            name = f'choice_{name or number}'
        while name in names.values():
            name += f'_{number}'
        names[choice] = name
    return {choice: f'/vlm/choice/{name}/probability' for choice, name in names.items()}
