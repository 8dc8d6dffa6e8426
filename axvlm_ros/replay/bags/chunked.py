"""MCAP and ROS 1 files, which are both a sequence of compressed chunks, each followed by its index.

The libraries for these formats start from the summary at the file's end, which a power cut
takes away. Scanning forward from index to index needs no summary, and opens few chunks.

No chunk's checksum covers its index. So an index is compared with the chunk's span and with the
summary's counts at once, and with the chunk's own records when a time in it is asked for.
"""

import io
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from axvlm_ros.replay.bags.channels import Channels
from axvlm_ros.replay.bags.chunks import ChunkReader
from axvlm_ros.replay.bags.records import (
    PARSE_ERRORS,
    Chunk,
    End,
    Message,
    MessageIndex,
    Parser,
    Record,
    Summary,
    crc_of,
    records,
)
from axvlm_ros.replay.bags.storage import CUT, DAMAGED, Index, Listed, Stream
from axvlm_ros.replay.bags.unpacking import LimitError

_NO_CHUNK = -1


class ChunkedStorage:
    """A block is where a chunk starts in the file, or a message that lies in none."""

    def __init__(self, path: Path, parser: Parser, wanted: Collection[str]) -> None:
        self._path = path
        self._size = path.stat().st_size
        self._parser = parser
        self._wanted = wanted
        self._reader = ChunkReader(path, self._size, parser)
        self._trusts_indexes = True
        self._fails_crc = False

    def close(self) -> None:
        self._reader.close()

    def scan(self, index: Index) -> None:
        self._index = index
        self._chunks: dict[int, Chunk] = {}
        self._unchecked = array('q')
        """For each chunk that was not opened: its span, its start, and its index's digest."""
        self._counts = Counter[int]()
        self._needs_crc = self._has_indexes = False
        with self._path.open('rb') as file:
            summary = self._parser.summary(file, self._size)
            self._summary = summary or Summary()
            self._channels = Channels(self._reader, self._summary, self._wanted)
            file.seek(len(self._parser.magic))
            if not (end := self._scan(file, is_closed=bool(summary))):
                index.lose(DAMAGED if summary else CUT)
            elif end.crc and (self._needs_crc or not self._summary.has_crc):
                self._fails_crc = crc_of(file, 0, end.length) != end.crc
        mismatch = self._compare_with_summary() if end else ''
        index.needs_rescan = bool(mismatch) and self._has_indexes and self._trusts_indexes
        self._trusts_indexes &= not index.needs_rescan
        index.doubt = self._channels.doubt or ('' if index.losses else mismatch)
        if self._fails_crc:
            index.doubt = 'it fails its checksum'
        self._summary.spans.clear()

    def read(self, stream: Stream, time: int, block: int, offset: int) -> bytes:
        chunk = self._chunks.get(block)
        if self._fails_crc and not (chunk and chunk.crc):
            raise ValueError('its file fails its checksum')
        data = self._reader.data(chunk) if chunk else b''
        size, start = (len(data), offset) if chunk else (self._size, block)
        with io.BytesIO(data) if chunk else self._path.open('rb') as file:
            file.seek(start)
            found = self._parser.record(file, size)
            if not (
                isinstance(found, Message)
                and (self._channels.stream(found.channel), found.time) == (stream, time)
            ):
                raise ValueError('its index points at another record')
            file.seek(start)
            return self._parser.payload(file, size)

    def is_index_true(self, start: int, end: int) -> bool:
        table = np.frombuffer(self._unchecked, np.int64).reshape(-1, 4)
        for row in np.flatnonzero((table[:, 0] <= end) & (start <= table[:, 1])):
            with suppress(*PARSE_ERRORS):  # The frames of a damaged chunk say so themselves.
                if _digest(self._messages(self._chunks[table[row, 2]])) != table[row, 3]:
                    return False
            table[row, 0] = np.iinfo(np.int64).max
        return True

    def _scan(self, file: BinaryIO, is_closed: bool) -> End | None:
        chunk, listed, was_opened = None, list[Listed](), False
        for record in self._whole_records(file, is_closed):
            if isinstance(record, MessageIndex):
                self._has_indexes = True
                if chunk:
                    listed += record.messages
                elif not was_opened:
                    self._index.lose(DAMAGED)
                continue
            if chunk:
                self._index_chunk(chunk, sorted(listed))
                chunk, listed, was_opened = None, [], not listed
            if isinstance(record, End):
                return record
            if isinstance(record, Chunk):
                chunk = self._chunks[record.start] = record
                self._needs_crc |= not chunk.crc
            elif isinstance(record, Message):
                self._needs_crc = True
                self._counts[record.channel] += 1
                stream = self._channels.stream(record.channel)
                self._index.add(stream, record.time, record.offset, _NO_CHUNK)
            else:
                self._channels.definitions.add(record)
        if chunk:
            self._index_chunk(chunk, [])  # The cut may have taken some of its indexes.
        return None

    def _whole_records(self, file: BinaryIO, is_closed: bool) -> Iterator[Record | None]:
        """Where a closed file stops making sense, the record before has most likely the fault."""
        last = None
        with suppress(*PARSE_ERRORS):
            for record in records(self._parser, file, self._size):
                yield last
                last = record
        if not is_closed or isinstance(last, End):
            yield last

    def _index_chunk(self, chunk: Chunk, listed: list[Listed]) -> None:
        times = [time for _, time, _ in listed]
        span = (min(times), max(times)) if listed else None
        self._channels.unopened.append(chunk)
        if (
            span
            and self._trusts_indexes
            and (chunk.span or self._summary.spans.get(chunk.start, span)) == span
            and all(map(self._channels.stream, {channel for _, _, channel in listed}))
        ):
            self._unchecked.extend((*span, chunk.start, _digest(listed)))
        else:
            try:
                found = self._messages(chunk)
                if not (chunk.crc or set(listed) <= set(found)):
                    raise ValueError('nothing tells whether the index or the chunk is right')
            except PARSE_ERRORS as error:
                is_large = isinstance(error, LimitError)
                self._index.lose(f'cannot be read ({error})' if is_large else DAMAGED)
                return
            listed = found
        self._counts.update([channel for _, _, channel in listed])
        self._index.add_all(self._channels.stream, chunk.start, listed)

    def _messages(self, chunk: Chunk) -> list[Listed]:
        messages: list[Listed] = []
        for record in self._reader.records(chunk):
            if isinstance(record, Message):
                messages.append(record)
            else:
                self._channels.definitions.add(record)
        return messages

    def _compare_with_summary(self) -> str:
        """How the two differ, in what matters to frames and their times."""
        counts = self._summary.counts
        for channel in sorted(counts.keys() | self._counts.keys()) if counts else ():
            stream, held = self._channels.in_summary(channel), self._counts[channel]
            if stream and stream.is_wanted and counts[channel] != held:
                return (
                    f'it counts {counts[channel]:,} messages on {stream.topic}, and holds {held:,}'
                )
        # Some writers take a time of zero for none.
        starts = {self._summary.start, self._index.start}
        if len(starts) > 1 and all(starts) and not self._has_indexes:
            return 'it states another start than its messages have'
        return ''


def _digest(messages: Iterable[Listed]) -> int:
    return hash(tuple(messages))
