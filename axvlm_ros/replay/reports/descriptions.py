"""An MCAP of the descriptions at their frames' times, to open beside the recording."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mcap.writer import Writer

from axvlm_ros.replay.bags.deserializing import ros_types
from axvlm_ros.replay.reports.files import LIBRARY, atomic_write

TOPIC = '/vlm/description'
_STRING = 'std_msgs/msg/String'


@contextmanager
def description_bag(path: Path) -> Iterator[Callable[[int, str], None]]:
    """Gives a function that records a text at a time in nanoseconds."""
    with atomic_write(path) as file:
        writer = Writer(file)
        writer.start('ros2', LIBRARY)
        schema = writer.register_schema(_STRING, 'ros2msg', b'string data')
        channel = writer.register_channel(TOPIC, 'cdr', schema, {'offered_qos_profiles': ''})

        def record(time_ns: int, text: str) -> None:
            data = ros_types().serialize_cdr(ros_types().types[_STRING](text), _STRING)
            writer.add_message(channel, time_ns, bytes(data), time_ns)

        yield record
        writer.finish()
