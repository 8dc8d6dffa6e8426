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
_BAND = (0.01, 0.95)  # The quantiles that tell a thermal picture.
_OUTLIERS = 0.001  # The share of its pixels, at each end, that is ignored.
_MIN_OUTLIERS = 16  # Pixels that are ignored however small the picture, up to a 50th of it.
_FADE = (0.001, 0.01)  # The shares of a picture between which a thing comes to count in full.
_PARTS, _WINDOW = 128, 16  # A scene's equal parts by value, and how many make a neighbourhood.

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
    # Beside a large hot thing, much of the scene is still in the band, a quarter of it is at
    # nearly one value, and none is near a sensor's black. A photo of a lamp has dark parts.
    marks = _marks(values, 101).clip(min=1)
    in_band = _narrowness(low, marks).mean()
    flattest = (marks[25:] - marks[:-25]).min() / max(high - low, 1)
    beside_heat = (
        np.interp(in_band, (0.3, 0.6), (0, 1))
        * np.interp(flattest, (0.04, 0.08), (1, 0))
        * np.interp(low / high, (0.2, 0.3), (0, 1))
        * np.interp(low, (1100, 2200), (0, 1))
    )
    return float(max(_narrowness(low, high), beside_heat))


def _narrowness(low: int, high: Any) -> Any:
    return np.interp((high - low) / np.minimum(high, 2**15), (_NARROW, _WIDE), (1, 0))


def _marks(values: NDArray[Any], count: int) -> NDArray[Any]:
    """Evenly spaced quantiles, from the least value to the greatest."""
    marks: NDArray[Any] = values[np.linspace(0, len(values) - 1, count).astype(int)].astype(float)
    return marks


def _stretched(values: NDArray[Any], noise: float) -> NDArray[Any]:
    """Each part of the scene spreads levels around its own value, and fewer far from it.

    So a room keeps a person bright, whatever a stove above them or the sky below them takes.
    A scene whose values are spread evenly is stretched evenly.
    """
    alive = values[(values > 0) & (values < _FULL)]  # A stove may be beyond the sensor's range.
    values = alive if len(alive) and alive[0] < alive[-1] else values
    black, white = _quantile(values, _OUTLIERS), _quantile(values, 1 - _OUTLIERS)
    # Take in the values that go on smoothly beyond the quantiles.
    band = _quantile(values, _BAND[1]) - _quantile(values, _BAND[0])
    reach = max(band * 2 * max(_OUTLIERS, min(_MIN_OUTLIERS / len(values), 0.02)), 1)
    near = values[(values >= black - reach) & (values <= white + reach)]
    knots = np.union1d(_marks(near, 257), np.linspace(near[0], max(near[-1], near[0] + 1.0), 1025))
    middles = (knots[1:] + knots[:-1]) / 2
    marks = _marks(values, _PARTS + 1)
    centres = marks[_WINDOW // 2 : -_WINDOW // 2, None]
    # How wide the whole scene would be, were it as dense as around each centre.
    widths = (marks[_WINDOW:] - marks[:-_WINDOW])[:, None] * (_PARTS / _WINDOW)
    widths = widths.clip(min=max(24 * noise, 1))
    distances = (np.abs(middles - centres) / widths).clip(min=1)
    spreads = distances ** np.where(middles > centres, -1.6, -4) / widths  # Cold matters less.
    slopes = np.hanning(len(centres)) @ spreads  # The middle values are most likely the room's.
    # A thing that comes into view takes its levels little by little.
    below = np.searchsorted(values, middles) / len(values)
    presence = np.interp(np.minimum(below, 1 - below), _FADE, (0, 1))
    beyond = np.abs(middles - middles.clip(*(_quantile(values, s) for s in (0.01, 0.99))))
    slopes *= np.maximum(presence, np.interp(beyond / widths.min(), (0.03, 0.1), (1, 0)))
    heights = np.cumsum(slopes * np.diff(knots))
    stretched: NDArray[Any] = np.interp(_VALUES, knots, np.append(0, heights * 255 / heights[-1]))
    return stretched


def _noise(sample: NDArray[Any]) -> float:
    """The mean difference between neighbours, edges aside: about the noise's standard deviation."""
    steps = np.abs(np.diff(sample.astype(np.int32).ravel()))
    return float(steps[steps <= 4 * (np.median(steps) + 1)].mean())
