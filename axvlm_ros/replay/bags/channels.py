"""Which stream each channel of an MCAP or ROS 1 file carries."""

from collections.abc import Collection
from contextlib import suppress

from axvlm_ros.replay.bags.chunks import ChunkReader
from axvlm_ros.replay.bags.records import PARSE_ERRORS, Chunk, Definitions, Summary
from axvlm_ros.replay.bags.storage import Stream, stream_of


class Channels:
    """A summary with a checksum is believed. One without is a second opinion."""

    def __init__(self, reader: ChunkReader, summary: Summary, wanted: Collection[str]) -> None:
        self.definitions = Definitions()
        self.unopened: list[Chunk] = []
        self.doubt = ''
        self._reader = reader
        self._summary = summary
        self._wanted = wanted
        self._streams: dict[int, Stream] = {}

    def stream(self, number: int) -> Stream | None:
        if number not in self._streams:
            repeated = self.in_summary(number)
            own = None if repeated and self._summary.has_crc else self._in_data(number)
            if own and repeated and own != repeated and (own.is_wanted or repeated.is_wanted):
                self.doubt = f'it describes the topic {repeated.topic[:100]!r} in two ways'
            if stream := own or repeated:
                self._streams[number] = stream
        return self._streams.get(number)

    def in_summary(self, number: int) -> Stream | None:
        found = self._summary.definitions.get(number)
        return stream_of(self._wanted, *found) if found else None

    def _in_data(self, number: int) -> Stream | None:
        """A channel is defined at or before its first message, nearly always in the same chunk."""
        while not (found := self.definitions.get(number)) and self.unopened:
            with suppress(*PARSE_ERRORS):
                for record in self._reader.records(self.unopened.pop()):
                    self.definitions.add(record)
        return stream_of(self._wanted, *found) if found else None
