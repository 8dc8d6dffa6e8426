"""The few fields that we need of a sequence parameter set (SPS), in H.264 and in H.265."""

from typing import NamedTuple

_PROFILES_WITH_CHROMA_FORMAT = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)


class Sps(NamedTuple):
    codec: str
    """FFmpeg's name: 'h264' or 'hevc'."""
    width: int
    height: int
    bytes_per_pixel: float
    """Of a decoded picture."""
    frame_num_bits: int = 0
    """Of the counter in each H.264 slice header."""

    @property
    def picture_bytes(self) -> float:
        return self.width * self.height * self.bytes_per_pixel


class BitReader:
    """Reads the start of a NAL unit's payload. Running past its end is a ValueError."""

    def __init__(self, data: bytes | memoryview) -> None:
        unescaped = bytes(data).replace(b'\0\0\3', b'\0\0')
        self._bits, self._left = int.from_bytes(unescaped, 'big'), 8 * len(unescaped)

    def bits(self, count: int) -> int:
        if count > self._left:
            raise ValueError('a header is cut short')
        self._left -= count
        value = self._bits >> self._left
        self._bits -= value << self._left
        return value

    def golomb(self) -> int:
        """An unsigned Exp-Golomb number, ue(v). It also steps over a signed one."""
        zeros = self._left - self._bits.bit_length()
        return self.bits(2 * zeros + 1) - 1

    def skip_golombs(self, count: int) -> None:
        for _ in range(count):
            self.golomb()


def read_h264_sps(payload: bytes | memoryview) -> Sps:
    """ITU-T H.264, 7.3.2.1.1."""
    reader, chroma_format, bytes_per_pixel = BitReader(payload), 1, 1.5
    profile = reader.bits(24) >> 16
    reader.golomb()  # Its id.
    if profile in _PROFILES_WITH_CHROMA_FORMAT:
        chroma_format = _read_chroma_format(reader)
        bytes_per_pixel = _read_bytes_per_pixel(reader, chroma_format)
        if reader.bits(2) & 1:
            _skip_scaling_lists(reader, 12 if chroma_format == 3 else 8)
    frame_num_bits = reader.golomb() + 4
    match reader.golomb():  # How the order of pictures is counted.
        case 0:
            reader.golomb()
        case 1:
            reader.bits(1)
            reader.skip_golombs(2)
            reader.skip_golombs(reader.golomb())
    reader.golomb()  # The number of reference frames.
    reader.bits(1)
    width, height = (16 * (reader.golomb() + 1) for _ in range(2))
    fields = 1 if reader.bits(1) else 2
    reader.bits(fields)
    crop_x, crop_y = _read_crop(reader, chroma_format)
    return Sps('h264', width - crop_x, (height - crop_y) * fields, bytes_per_pixel, frame_num_bits)


def read_h265_sps(payload: bytes | memoryview) -> Sps:
    """ITU-T H.265, 7.3.2.2.1."""
    reader = BitReader(payload)
    sub_layers = reader.bits(8) >> 1 & 7
    reader.bits(96)  # Profile, tier and level; then the same for the sub-layers that have them.
    flags = [reader.bits(2) for _ in range(8 if sub_layers else 0)][:sub_layers]
    reader.bits(sum(88 * (flag >> 1) + 8 * (flag & 1) for flag in flags))
    reader.golomb()  # Its id.
    chroma_format = _read_chroma_format(reader)
    width, height = reader.golomb(), reader.golomb()
    crop_x, crop_y = _read_crop(reader, chroma_format)
    return Sps(
        'hevc', width - crop_x, height - crop_y, _read_bytes_per_pixel(reader, chroma_format)
    )


def _read_chroma_format(reader: BitReader) -> int:
    """0 is grey, 1 is 4:2:0, 2 is 4:2:2 and 3 is 4:4:4."""
    chroma_format = reader.golomb()
    if chroma_format == 3 and reader.bits(1):
        raise ValueError('its colour planes are coded apart')
    return chroma_format


def _read_bytes_per_pixel(reader: BitReader, chroma_format: int) -> float:
    extra_bits = reader.golomb() + reader.golomb()  # Beyond 8, of luma and of chroma.
    return {0: 1, 1: 1.5, 2: 2}.get(chroma_format, 3) * (2 if extra_bits else 1)


def _read_crop(reader: BitReader, chroma_format: int) -> tuple[int, int]:
    """The columns and rows that are coded but not shown. They are given in chroma samples."""
    if not reader.bits(1):
        return 0, 0
    columns, rows = (reader.golomb() + reader.golomb() for _ in range(2))
    return columns * (2 if chroma_format in (1, 2) else 1), rows * (2 if chroma_format == 1 else 1)


def _skip_scaling_lists(reader: BitReader, count: int) -> None:
    for number in range(count):
        scale, size = 8, 16 if number < 6 else 64
        for _ in range(size * reader.bits(1)):
            code = reader.golomb()
            scale = (scale + ((code + 1) // 2 if code % 2 else -(code // 2))) % 256
            if not scale:  # The rest repeat the last.
                break
