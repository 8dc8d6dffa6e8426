"""16-bit values -> 8-bit levels. No message says how many bits its sensor uses.

The guess rests on quantiles, which a few pixels cannot move. It has ramps in place of steps,
so a scene that changes a little changes its levels a little.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FULL = 65535
_VALUES = np.arange(_FULL + 1)
_SAMPLE_SIDE = 400
_BAND = (0.01, 0.95)  # The quantiles between which a thermal picture is stretched evenly.
_OUTLIERS = 0.001  # The share of its pixels, at each end, that is ignored.
_MIN_OUTLIERS = 16  # Pixels that are ignored however small the picture, up to a 50th of it.

# The brightest value -> white. Sensors have 8, 10, 12, 14 or 16 bits; between two, white ramps up.
_BRIGHTEST = (255, 383, 1023, 1535, 4095, 6143, 16383, 24575)
_WHITE = (255, 1023, 1023, 4095, 4095, 16383, 16383, _FULL)

# A band's width over its level: thermal up to the first, an ordinary picture from the second.
_NARROW, _WIDE = 0.35, 0.6


def level_table(pixels: NDArray[Any], bit_depth: int = 0) -> NDArray[np.uint8]:
    """The level of each of the 65,536 values. Only a picture [height, width] can be thermal."""
    step = max(pixels.shape[:2]) // _SAMPLE_SIDE | 1  # Odd, to meet all the colours of a mosaic.
    sample = pixels[::step, ::step]
    values = _sorted_values(sample)
    brightest = _quantile(values, 0.995)
    if bit_depth:
        white = float(2**bit_depth - 1)
        is_msb_aligned = brightest > white and not (values % 2 ** (16 - bit_depth)).any()
        white = _FULL if is_msb_aligned else white
    else:
        white = float(np.interp(brightest, _BRIGHTEST, _WHITE))
    levels = (_VALUES * (255 / white)).clip(max=255)
    if pixels.ndim == 2 and not bit_depth and (weight := _thermal_weight(values)):
        levels += weight * (_stretched(values, _noise(sample)) - levels)
    table: NDArray[np.uint8] = levels.round().astype(np.uint8)
    return table


def _sorted_values(sample: NDArray[Any]) -> NDArray[Any]:
    """Without dead and stuck pixels, unless there are so many that they are the picture."""
    values = np.sort(sample.astype(np.uint16), axis=None, kind='stable')
    alive: NDArray[Any] = values[(values > 0) & (values < _FULL)]
    return alive if len(alive) >= 0.85 * len(values) else values


def _quantile(values: NDArray[Any], share: float) -> int:
    outliers = min(_MIN_OUTLIERS, len(values) // 50)
    return int(values[np.clip(int(share * len(values)), outliers, len(values) - 1 - outliers)])


def _thermal_weight(values: NDArray[Any]) -> float:
    """1 for a narrow band on a large offset, down to 0. Hot things don't widen the band."""
    low, high = _quantile(values, _BAND[0]), _quantile(values, _BAND[1])
    if _quantile(values, _OUTLIERS) == _quantile(values, 1 - _OUTLIERS) or high <= 255:
        return 0
    return float(np.interp((high - low) / min(high, 2**15), (_NARROW, _WIDE), (1, 0)))


def _stretched(values: NDArray[Any], noise: float) -> NDArray[Any]:
    """The band over the levels. What lies far outside it gets only a share of them.

    So a cup leaves a person bright, and a distant person is still brighter than all the room.
    """
    shares = (_OUTLIERS, *_BAND, 0.98, 1 - _OUTLIERS)
    black, low, high, hot, white = (_quantile(values, share) for share in shares)
    # Take in the values that go on smoothly beyond the quantiles.
    reach = (high - low) * 2 * max(_OUTLIERS, min(_MIN_OUTLIERS / len(values), 0.02))
    near = values[(values >= black - reach) & (values <= white + reach)]
    black, white, least = int(near[0]), int(near[-1]), max(32 * noise, 1)
    heights = (_VALUES - low).clip(0, high - low).astype(float)
    heights += _knee(high, hot, max(heights[-1] / 2, least))
    heights += _knee(hot, white, max(heights[-1] / 2, least))
    cold = min(low - black, max(heights[-1] / 16, least))
    heights += np.interp(_VALUES, (black, low), (0, cold))
    stretched: NDArray[Any] = heights * (255 / heights[-1])
    return stretched


def _knee(start: int, end: int, most: float) -> NDArray[Any]:
    """The rise from `start` to `end`. If it would be over `most`, it bends and flattens."""
    rise: NDArray[Any] = (_VALUES - start).clip(0, end - start).astype(float)
    if end - start > most:
        rise = np.where(rise < most, rise, most * (2 - most / rise.clip(most)))
        rise *= most / rise[-1]
    return rise


def _noise(sample: NDArray[Any]) -> float:
    """The median difference between neighbours, which is about the noise's standard deviation."""
    return float(np.median(np.abs(np.diff(sample.astype(np.int32).ravel()))))
