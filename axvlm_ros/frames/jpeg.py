"""The structure of a JPEG, as far as it tells a whole one from a damaged one, and from pixels."""

import re
from collections.abc import Iterator

_SEGMENT = re.compile(rb'\xff+([\xc0-\xcf\xda-\xfe])(..)', re.DOTALL)
_END_OF_SCAN = re.compile(rb'\xff[^\x00\xd0-\xd7]')  # Any marker but a restart.
# What is left of a header whose first bytes are damaged: its tag, a table, or the frame's size.
_TRACES = re.compile(
    rb'\A.{6}(JFIF\0|Exif\0|AVI1)|\xff\xdb\0[\x43\x84][\0\x01]|\xff\xc0\0\x11\x08', re.DOTALL
)
_SEQUENTIAL = (0xC0, 0xC1)
_START_OF_SCAN = 0xDA
_READ_AHEAD = 8  # Bytes that libjpeg wants beyond the last that it uses.
_MAX_SEGMENTS = 1000


def is_jpeg(data: memoryview) -> bool:
    """Whether it is one, whole or damaged. Pixels may well begin with its three first bytes."""
    if _TRACES.search(data[:1024]):
        return True
    return any(code == _START_OF_SCAN for code, _, _ in _segments(data))


def without_end(data: memoryview) -> bytes | memoryview:
    """A JPEG of one scan, without its end marker and padding; any other file as it is.

    Where data is missing, libjpeg decodes the padding, or paints grey from the marker on, and
    Pillow says nothing. With neither there it runs out of data, which Pillow reports.
    """
    components = None
    for code, start, end in _segments(data):
        if code in _SEQUENTIAL:
            components = data[start + 5 : start + 6]
        elif code == _START_OF_SCAN and data[start : start + 1] == components:
            marker = _END_OF_SCAN.search(data, end)
            whole = bytes(data[: marker.start()]) if marker else bytes(data).rstrip(data[-1:])
            return whole + bytes(_READ_AHEAD)
    return data


def _segments(data: memoryview) -> Iterator[tuple[int, int, int]]:
    """The code, start and end of each segment, up to the first scan's data."""
    if bytes(data[:2]) != b'\xff\xd8':
        return
    end = 2
    for _ in range(_MAX_SEGMENTS):
        if not (found := _SEGMENT.match(data, end)):
            return
        end = found.start(2) + int.from_bytes(found[2], 'big')
        yield found[1][0], found.end(), end
        if found[1][0] == _START_OF_SCAN:
            return
