"""Pictures as a Python caller has them: a path, a Pillow image or an array."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.pixels import Rgb, check_size, grey_to_rgb, to_8_bits, too_large_error

Picture: TypeAlias = str | os.PathLike[str] | Image.Image | NDArray[Any]

# An allow-list, because Pillow would otherwise hand an EPS file to Ghostscript.
FORMATS = ('JPEG', 'PNG', 'BMP', 'GIF', 'PPM', 'TIFF', 'WEBP')


def as_rgb(picture: Picture) -> Rgb:
    """The picture as a viewer shows it: upright by its EXIF tag, on a white background."""
    if isinstance(picture, np.ndarray):
        return _from_array(picture)
    if isinstance(picture, Image.Image):
        with _as_bad_frame_error('The Pillow image'):
            check_size(*picture.size)
            return _from_pillow(picture)
    if isinstance(picture, str | os.PathLike):
        with open_image(os.fspath(picture), f"'{os.fspath(picture)}'") as image:
            return _from_pillow(image)
    raise BadFrameError(
        f'A picture is a path, a Pillow image or an RGB array, not {type(picture).__name__}. '
        'For a ROS message, call axvlm_ros.frames.decode first.'
    )


def pixel_count(picture: Picture) -> int:
    """Without decoding it; 0 for what is no picture, which `as_rgb` refuses."""
    if isinstance(picture, str | os.PathLike):
        with open_image(os.fspath(picture), f"'{os.fspath(picture)}'") as image:
            return image.width * image.height
    if isinstance(picture, Image.Image):
        return picture.width * picture.height
    return math.prod(picture.shape[:2]) if isinstance(picture, np.ndarray) else 0


@contextmanager
def open_image(source: str | IO[bytes], name: str, hint: str = '') -> Iterator[Image.Image]:
    """Read only the header; any failure to decode inside the block becomes a BadFrameError.

    `hint` ends the error about an unknown format.
    """
    with _as_bad_frame_error(name, hint), Image.open(source, formats=FORMATS) as image:
        check_size(*image.size)
        yield image


@contextmanager
def _as_bad_frame_error(name: str, hint: str = '') -> Iterator[None]:
    try:
        yield
    except BadFrameError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise too_large_error(name) from error
    except UnidentifiedImageError as error:
        raise BadFrameError(
            f'{name} is not a picture in a known format. Use one of {", ".join(FORMATS)}.{hint}'
        ) from error
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise BadFrameError(f'{name} cannot be read: {error.strerror}. Check the path.') from error
    except MemoryError as error:
        raise BadFrameError(f'{name} does not fit in memory. Scale it down first.') from error
    except Exception as error:  # Pillow's parsers raise a dozen types on damaged data.
        raise BadFrameError(f'{name} is damaged or cut short ({error}).') from error


def _from_pillow(image: Image.Image) -> Rgb:
    image = ImageOps.exif_transpose(image) or image
    if image.mode.startswith('I'):
        return grey_to_rgb(np.asarray(image).clip(0, 65535).astype(np.uint16))
    if image.mode == 'F':
        return _from_array(np.asarray(image))
    if image.mode in ('RGBA', 'RGBa', 'LA', 'PA') or 'transparency' in image.info:
        white = Image.new('RGBA', image.size, 'white')
        image = Image.alpha_composite(white, image.convert('RGBA'))
    return np.array(image.convert('RGB'))


def _from_array(array: NDArray[Any]) -> Rgb:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim != 2 and array.shape[2:] not in ((3,), (4,)):
        raise BadFrameError(
            f'A picture array has the shape [height, width, 3], not {list(array.shape)}. '
            'Put the channels last; grey and RGBA work too.'
        )
    if array.dtype.kind != 'u' or array.dtype.itemsize > 2:
        raise BadFrameError(
            f'A picture holds uint8 or uint16 values, not {array.dtype}. '
            'Scale them to 0-255 and convert with astype(numpy.uint8).'
        )
    check_size(array.shape[1], array.shape[0])
    if array.ndim == 2:
        return grey_to_rgb(array)
    if array.shape[2] == 4:
        layers = np.dstack([to_8_bits(array[..., :3]), array[..., 3] >> 8 * (array.itemsize - 1)])
        return _from_pillow(Image.fromarray(layers.astype(np.uint8)))
    return np.ascontiguousarray(to_8_bits(array))
