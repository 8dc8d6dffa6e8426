"""Small bags of every format, compression and kind of camera, for `mutate_bags.py` to damage."""

import base64
import io
import json
import re
import struct
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import zstandard
from mcap.writer import CompressionType, IndexType
from PIL import Image

from test.frames import videos
from test.replay.recordings import ROS1, ROS2, Serialized, image, write_mcap, write_ros1, write_ros2

TOPIC = '/camera'
FRAMES = 12
PERIOD = 0.25


def _pixels(number: int) -> np.ndarray:
    """Few values, so that compression has work to do."""
    return np.random.default_rng(number).integers(0, 4, (8, 12, 3), np.uint8) * 80


def _jpeg(number: int) -> bytes:
    Image.fromarray(_pixels(number)).save(file := io.BytesIO(), 'JPEG')
    return file.getvalue()


def _compressed(data: bytes, label: str, types=ROS2):
    header = image(_pixels(0), types=types).header
    return types.types['sensor_msgs/msg/CompressedImage'](header, label, np.frombuffer(data, 'B'))


def _video(codec: str, style: str, number: int, types):
    return _compressed(videos.stream(codec, style, FRAMES, 4)[number][1], codec, types)


def _json(number: int, _) -> Serialized:
    data = base64.b64encode(_jpeg(number)).decode()
    fields = {'timestamp': {'sec': number, 'nsec': 0}, 'format': 'jpeg', 'data': data}
    return Serialized('foxglove.CompressedImage', json.dumps(fields).encode(), 'json')


def _protobuf(number: int, _) -> Serialized:
    """The fields width, height, encoding, step and data, of 288 bytes."""
    data = struct.pack('<BIBIBB4sBI', 0x15, 12, 0x1D, 8, 0x22, 4, b'rgb8', 0x2D, 36)
    data += b'\x32\xa0\x02' + _pixels(number).tobytes()
    return Serialized('foxglove.RawImage', data, 'protobuf')


CAMERAS = {
    'raw': lambda number, types: image(_pixels(number), types=types),
    'jpeg': lambda number, types: _compressed(_jpeg(number), 'jpeg', types),
    'h264': partial(_video, 'h264', videos.B_FRAMES),
    'h265': partial(_video, 'hevc', videos.PLAIN),
    'json': _json,
    'protobuf': _protobuf,
}


def _drive(camera: str, types=ROS2) -> list:
    """The first message is another topic's, so that every time depends on it."""
    return [
        message
        for number in range(FRAMES)
        for message in (
            ('/odd', number * PERIOD, None),
            (TOPIC, (number + 0.5) * PERIOD, CAMERAS[camera](number, types)),
        )
    ]


def _mcap(folder: Path, camera: str, **options) -> Path:
    return write_mcap(folder / 'drive.mcap', _drive(camera), chunk_size=1000, **options)


def _ros1(folder: Path, camera: str, compression: str | None = None) -> Path:
    return write_ros1(folder / 'drive.bag', _drive(camera, ROS1), compression, chunk_size=1000)


def _ros2(folder: Path, camera: str, storage: str, compression: str | None = None) -> Path:
    return write_ros2(folder / 'drive', _drive(camera), storage, compression)


def _zstd_with_checksum(folder: Path, camera: str) -> Path:
    path = _mcap(folder, camera, compression=CompressionType.NONE, enable_crcs=False)
    path.write_bytes(zstandard.ZstdCompressor(write_checksum=True).compress(path.read_bytes()))
    return path


def _split(folder: Path, camera: str, has_metadata: bool) -> Path:
    names = [f'{number}_drive_2026_03_01-10_00_0{number}.mcap' for number in range(3)]
    for number, name in enumerate(names):
        write_mcap(folder / name, _drive(camera)[8 * number : 8 * number + 8])
    if has_metadata:
        listed = ''.join(f'    - {name}\n' for name in names)
        text = f'rosbag2_bagfile_information:\n  version: 9\n  relative_file_paths:\n{listed}'
        (folder / 'metadata.yaml').write_text(text)
    return folder


_PLAIN = {'compression': CompressionType.NONE}
FORMATS: dict[str, Callable[[Path, str], Path]] = {
    'mcap zstd': _mcap,
    'mcap lz4': partial(_mcap, compression=CompressionType.LZ4),
    'mcap plain': partial(_mcap, **_PLAIN),
    'mcap no index': partial(_mcap, index_types=IndexType.NONE),
    'mcap no crc': partial(_mcap, enable_crcs=False, **_PLAIN),
    'mcap no chunks': partial(_mcap, use_chunking=False),
    'mcap data crc': partial(_mcap, use_chunking=False, enable_data_crcs=True),
    'mcap in zstd': _zstd_with_checksum,
    'mcap split': partial(_split, has_metadata=False),
    'mcap split and listed': partial(_split, has_metadata=True),
    'ros1 plain': _ros1,
    'ros1 lz4': partial(_ros1, compression='LZ4'),
    'ros1 bz2': partial(_ros1, compression='BZ2'),
    'ros2 mcap': partial(_ros2, storage='MCAP'),
    'ros2 sqlite3': partial(_ros2, storage='SQLITE3'),
    'ros2 zstd by file': partial(_ros2, storage='SQLITE3', compression='FILE'),
    'ros2 zstd by message': partial(_ros2, storage='SQLITE3', compression='MESSAGE'),
}
SAMPLES = [
    (name, camera)
    for name in FORMATS
    for camera in CAMERAS
    if name.startswith('mcap') or camera not in ('json', 'protobuf')
]


def checksummed(data: bytes) -> Iterator[range]:
    """The stretches of a sound sample that a checksum covers, found without the code under test."""
    if data.startswith(b'\x28\xb5\x2f\xfd') and zstandard.get_frame_parameters(data).has_checksum:
        yield range(len(data))
    elif data.startswith(b'#ROSBAG'):
        # bz2 always has one. lz4 has one if a flag in its fifth byte says so.
        for found in re.finditer(rb'(....)(?:BZh9|\x04\x22\x4d\x18(.))', data, re.DOTALL):
            if not found[2] or found[2][0] & 4:
                yield range(found.end(1), found.end(1) + int.from_bytes(found[1], 'little'))
    elif data.startswith(b'\x89MCAP'):
        start = 8
        while start < len(data) - 8:
            opcode, length = struct.unpack_from('<BQ', data, start)
            end = start + 9 + length
            if opcode == 0x06 and any(data[start + 33 : start + 37]):  # A chunk.
                yield range(start, end)
            elif opcode == 0x0F and any(data[end - 4 : end]):  # The data's end.
                yield range(end)
            elif opcode == 0x02 and any(data[end - 4 : end]):  # The footer.
                yield range(int.from_bytes(data[start + 9 : start + 17], 'little') or start, end)
            start = end
