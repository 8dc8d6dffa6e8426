"""Synthetic camera messages, encoded independently of the code under test."""

import gzip
import io
import struct
from types import SimpleNamespace

import cv2
import numpy as np
from PIL import Image

COLOURS = np.array([[[220, 30, 30], [30, 200, 40]], [[20, 40, 210], [240, 240, 240]]], np.uint8)
QUARTERS = COLOURS.repeat(12, axis=0).repeat(16, axis=1)

BAYER = [f'bayer_{order}{bits}' for order in ('rggb', 'bggr', 'gbrg', 'grbg') for bits in (8, 16)]
PLAIN = [f'{order}{bits}' for order in ('rgb', 'bgr', 'rgba', 'bgra') for bits in (8, 16)]
YUV = ['yuv422', 'uyvy', 'yuv422_yuy2', 'yuyv', 'yvyu', 'nv12', 'nv21']


def centres(rgb):
    """The colour in the middle of each quarter, away from interpolated edges."""
    return rgb[6::12, 8::16].astype(int)


def sensor_values(rgb, encoding):
    """What a camera with that encoding sends for `rgb`: [rows, values per row]."""
    if encoding in YUV:
        return _yuv(rgb, encoding)
    encoding = {'8UC3': 'bgr8', '8UC4': 'bgra8'}.get(encoding, encoding)
    if encoding.endswith('16'):
        rgb = rgb.astype(np.uint16) * 257
    planes = dict(zip('rgb', rgb.transpose(2, 0, 1), strict=True), a=np.zeros_like(rgb[..., 0]))
    order = encoding.removeprefix('bayer_').rstrip('168')
    if not encoding.startswith('bayer'):
        return np.dstack([planes[name] for name in order]).reshape(len(rgb), -1)
    mosaic = planes['a']
    for cell, name in enumerate(order):
        mosaic[cell // 2 :: 2, cell % 2 :: 2] = planes[name][cell // 2 :: 2, cell % 2 :: 2]
    return mosaic


def _bt601(rgb):
    bt601 = [[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]
    return (rgb / 255 @ np.transpose(bt601) + [16, 128, 128]).round().astype(np.uint8)


def _yuv(rgb, encoding):
    yuv = _bt601(rgb)
    y, u, v = yuv[..., 0], yuv[:, ::2, 1], yuv[:, ::2, 2]
    if encoding.startswith('nv'):
        chroma = np.dstack([u, v] if encoding == 'nv12' else [v, u])[::2]
        return np.vstack([y, chroma.reshape(len(chroma), -1)])
    even, odd = y[:, ::2], y[:, 1::2]
    pairs = [u, even, v, odd] if encoding in ('yuv422', 'uyvy') else [even, u, odd, v]
    pairs = [even, v, odd, u] if encoding == 'yvyu' else pairs
    return np.dstack(pairs).reshape(len(rgb), -1)


def image(values, encoding, size=(32, 24), *, padding=0, big_endian=False, **overrides):
    ordered = values.astype(values.dtype.newbyteorder('>' if big_endian else '<'))
    rows = np.pad(ordered.view(np.uint8), [(0, 0), (0, padding)], constant_values=99)
    fields = {
        'encoding': encoding,
        'width': size[0],
        'height': size[1],
        'step': rows.shape[1],
        'is_bigendian': int(big_endian),
        'data': rows.tobytes(),
    }
    return SimpleNamespace(**fields | overrides)


def compressed(pixels, codec, label):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, codec, quality=95)
    return SimpleNamespace(format=label, data=file.getvalue())


def transported(rgb, encoding, codec, label=''):
    """As compressed_image_transport publishes a camera, whose driver may give another `label`."""
    label, target = label or encoding, ''
    pixels = sensor_values(rgb, encoding).reshape(*rgb.shape[:2], -1)
    if codec == 'jpeg' and pixels.itemsize == 2:
        pixels = (pixels >> 8).astype(np.uint8)
    if codec != 'tiff' and label in PLAIN:
        pixels = pixels[..., [label.index(channel) for channel in 'bgr']]
        target = f'bgr{8 * pixels.itemsize}'
    data = cv2.imencode(f'.{codec}', pixels)[1].ravel()
    return SimpleNamespace(format=f'{label}; {codec} compressed {target}', data=data)


def zstd(raw, pack=gzip.compress, label='zstd'):
    """As zstd_image_transport publishes an Image."""
    size, name = struct.pack('<II', raw.height, raw.width), raw.encoding.encode()
    header = size + bytes([raw.is_bigendian]) + struct.pack('<II', raw.step, len(name)) + name
    return SimpleNamespace(format=label, data=header + pack(bytes(raw.data)))


PLANAR = {  # The order of the chroma, whether it is interleaved, and its step across and down.
    'nv12': ('uv', True, 2, 2),
    'nv21': ('vu', True, 2, 2),
    'nv16': ('uv', True, 2, 1),
    'nv61': ('vu', True, 2, 1),
    'nv24': ('uv', True, 1, 1),
    'nv42': ('vu', True, 1, 1),
    'i420': ('uv', False, 2, 2),
    'yv12': ('vu', False, 2, 2),
    'yuv422p': ('uv', False, 2, 1),
    'yuv444p': ('uv', False, 1, 1),
}


def planar(rgb, encoding, *, step=0, rows=0, spare=0, fill=0, page=1):
    """Planes of `rows` rows, each rounded up to a `page`, and then `spare` bytes."""
    order, is_interleaved, across, down = PLANAR[encoding]
    height, width = rgb.shape[:2]
    step, rows, yuv = step or width, rows or height, _bt601(rgb)
    chroma = [yuv[::down, ::across, 'yuv'.index(name)] for name in order]
    if is_interleaved:
        chroma = [np.dstack(chroma).reshape(height // down, -1)]
    data = b''
    for plane in (yuv[..., 0], *chroma):
        padded = np.full((len(plane) * rows // height, plane.shape[1] * step // width), fill, 'u1')
        padded[: len(plane), : plane.shape[1]] = plane
        data += padded.tobytes() + bytes([fill]) * (-padded.size % page)
    data += bytes([fill]) * spare
    return image(yuv[..., 0], encoding, (width, height), step=step, data=data)
