"""The structure of a JPEG, as far as it tells a whole one from a damaged one, and from pixels."""

import io
import math
import re
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.pictures import open_image

_SEGMENT = re.compile(rb'\xff+([\xc0-\xcf\xda-\xfe])(..)', re.DOTALL)
# Any number of fill bytes, FF, may come before a marker.
_END_OF_SCAN = re.compile(rb'\xff[^\x00\xd0-\xd7\xff]')  # Any marker but a restart.
_RESTART = re.compile(rb'\xff[\xd0-\xd7]')
# What is left of a header whose first bytes are damaged: its tag, a table, or the frame's size.
_TRACES = re.compile(
    rb'\A.{6}(JFIF\0|Exif\0|AVI1)|\xff\xdb\0[\x43\x84][\0\x01]|\xff\xc0\0\x11\x08', re.DOTALL
)
_HUFFMAN_FRAMES = (0xC0, 0xC1, 0xC2)
_PROGRESSIVE, _START_OF_SCAN, _RESTART_INTERVAL = 0xC2, 0xDA, 0xDD
_SPARE = bytes(range(254, 0, -1)) * 4  # No marker, and enough for several blocks.
_READ_AHEAD = 8  # Bytes that libjpeg wants beyond the last that it uses.
_MAX_SEGMENTS = 1000
_MAX_RESTARTS = 1_000_000


class _Scan(NamedTuple):
    start: int
    end: int
    """Of its coded data, with any fill bytes."""
    intervals: int
    """Between restart markers, as the header has it."""
    is_only: bool
    """It holds the whole picture."""


def is_jpeg(data: memoryview) -> bool:
    """Whether it is one, whole or damaged. Pixels may well begin with its three first bytes."""
    if _TRACES.search(data[:1024]):
        return True
    return any(code == _START_OF_SCAN for code, _, _ in _segments(data))


def without_end(data: memoryview) -> bytes | memoryview:
    """A JPEG of one scan, without its end marker and padding; any other file as it is.

    Where data is missing, libjpeg decodes the padding, or paints grey from the marker on, and
    Pillow says nothing. With neither there it runs out of data, which Pillow reports.
    Data that is missing before a marker that has to stay raises BadFrameError here.
    """
    if not (scans := list(_scans(data))):
        return data
    name = f'The JPEG of {len(data)} bytes'
    if sum(scan.intervals for scan in scans) > _MAX_RESTARTS:
        raise BadFrameError(
            f'{name} is damaged, or has over {_MAX_RESTARTS:,} restart markers. '
            'Encode it with a longer restart interval.'
        )
    markers = [marker for scan in scans for marker in _restarts(data, scan, name)]
    whole: bytes | memoryview = data
    if is_only := scans[0].is_only:
        end = scans[0].end
        padding = b'\xff' if end < len(data) else bytes(data[-1:])
        whole = bytes(data[:end]).rstrip(padding) + bytes(_READ_AHEAD)
    else:
        markers = sorted(markers + [scan.end for scan in scans])
    if markers and _runs_short(whole, markers, is_only):
        raise _lost(name, 'its picture needs more data than it has')
    return whole


def _restarts(data: memoryview, scan: _Scan, name: str) -> list[int]:
    """Where its restart markers are. Some encoders put one after the last interval too."""
    found: list[int] = []
    for marker in _RESTART.finditer(data, scan.start, scan.end):
        if marker[0][1] % 8 != len(found) % 8 or len(found) == scan.intervals:
            raise _lost(name, 'its restart markers are out of order')
        found.append(marker.start())
    if len(found) < scan.intervals - 1:
        raise _lost(name, f'it has {len(found)} of {scan.intervals - 1} restart markers')
    return found


def _lost(name: str, evidence: str) -> BadFrameError:
    return BadFrameError(
        f"{name} is damaged or cut short: {evidence}. Check the camera's cable and bandwidth."
    )


def _runs_short(data: bytes | memoryview, markers: list[int], is_only_scan: bool) -> bool:
    """A decoder skips spare bytes before a marker, unless it is short of data there."""
    try:
        digest = _digest(data, is_only_scan)
    except BadFrameError:
        return False  # The decoding proper will say why.
    spans = zip([0, *markers], markers, strict=False)
    pieces = [bytes(data[start:end]).rstrip(b'\xff') for start, end in spans]
    spare = _SPARE[: max(_READ_AHEAD, len(data) // len(markers))]
    return _digest(spare.join([*pieces, data[markers[-1] :]]), is_only_scan) != digest


def _digest(data: bytes | memoryview, is_only_scan: bool) -> int:
    with open_image(io.BytesIO(data), 'The JPEG') as image:
        if is_only_scan:  # A loss then changes whole blocks, so a pixel for each will do.
            image.draft('L', (1, 1))
        return zlib.crc32(image.tobytes())


def _scans(data: memoryview) -> Iterator[_Scan]:
    """None with arithmetic coding, whose data may rightly end early."""
    frame, is_progressive, interval = b'', False, 0
    for code, start, end in _segments(data):
        if code in _HUFFMAN_FRAMES:
            frame, is_progressive = bytes(data[start:end]), code == _PROGRESSIVE
        elif code == _RESTART_INTERVAL:
            interval = int.from_bytes(data[start : start + 2], 'big')
        elif code == _START_OF_SCAN and frame:
            header = bytes(data[start:end])
            intervals = math.ceil(_count_units(frame, header) / interval) if interval else 1
            is_only = not is_progressive and header[:1] == frame[5:6]
            yield _Scan(end, _end_of_scan(data, end), intervals, is_only)
            if is_only:
                return


def _count_units(frame: bytes, scan: bytes) -> int:
    """The minimum coded units of a scan, from its header and the frame's (ITU-T T.81, A.2)."""
    height, width = int.from_bytes(frame[1:3], 'big'), int.from_bytes(frame[3:5], 'big')
    sampling = [divmod(factors, 16) for factors in frame[7::3]]
    across = down = 1
    if scan[:1] == b'\x01':  # A component alone is coded block by block.
        by_id = dict(zip(frame[6::3], sampling, strict=False))
        across, down = by_id.get(int.from_bytes(scan[1:2], 'big'), (1, 1))
    unit_width = 8 * max([1, *(each for each, _ in sampling)])
    unit_height = 8 * max([1, *(each for _, each in sampling)])
    return math.ceil(width * across / unit_width) * math.ceil(height * down / unit_height)


def _end_of_scan(data: memoryview, start: int) -> int:
    marker = _END_OF_SCAN.search(data, start)
    return marker.start() if marker else len(data)


def _segments(data: memoryview) -> Iterator[tuple[int, int, int]]:
    """The code, start and end of each segment, up to the picture's end."""
    if bytes(data[:2]) != b'\xff\xd8':
        return
    end = 2
    for _ in range(_MAX_SEGMENTS):
        if not (found := _SEGMENT.match(data, end)):
            return
        end = found.start(2) + int.from_bytes(found[2], 'big')
        yield found[1][0], found.end(), end
        if found[1][0] == _START_OF_SCAN:
            end = _end_of_scan(data, end)
