"""Sound to the Kaldi-style filterbank features of SeamlessM4T and w2v-BERT."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from axvlm_ros.engine import Bools, Floats
from axvlm_ros.errors import BadRequestError

RATE = 16_000
MAX_SECONDS = 120

_FRAME, _HOP, _FFT = 400, 160, 512
_BANDS = 80
_LOWEST_HZ = 20
_PRE_EMPHASIS = 0.97


def as_clip(samples: ArrayLike) -> Floats:
    """Mono float samples at 16 kHz, checked."""
    clip = np.asarray(samples)
    if clip.ndim != 1 or clip.dtype.kind != 'f':
        raise BadRequestError(
            f'A clip is a 1-D array of floats from -1 to 1, not {clip.dtype} of shape '
            f'{list(clip.shape)}. Give audio a list of mono clips at 16 kHz.'
        )
    if not _FRAME + _HOP <= len(clip) <= MAX_SECONDS * RATE:  # A variance needs two frames.
        raise BadRequestError(
            f'A clip has {len(clip):,} samples. Give from {_FRAME + _HOP} samples '
            f'to {MAX_SECONDS} s, at 16 kHz.'
        )
    if not np.isfinite(clip).all():
        raise BadRequestError('A clip holds NaN or infinite samples. Check how it was decoded.')
    return clip.astype(np.float32, copy=False)


def filterbank(clip: Floats) -> tuple[Floats, Bools]:
    """Features [rows, 160], two frames a row, and whether both frames of each row are real."""
    frames = sliding_window_view(clip.astype(np.float64) * 2**15, _FRAME)[::_HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames -= _PRE_EMPHASIS * np.hstack([frames[:, :1], frames[:, :-1]])
    power = np.abs(np.fft.rfft(frames * np.hanning(_FRAME) ** 0.85, _FFT)) ** 2
    bands = np.log(np.maximum(power @ _triangles(), 2**-23))
    bands = (bands - bands.mean(axis=0)) / np.sqrt(bands.var(axis=0, ddof=1) + 1e-7)
    rows = np.pad(bands, ((0, len(bands) % 2), (0, 0))).reshape(-1, 2 * _BANDS)
    return rows.astype(np.float32), np.arange(len(rows)) < len(bands) // 2


def _triangles() -> NDArray[np.float64]:
    """[frequencies, bands], both spaced and shaped on the mel scale."""
    peaks, width = np.linspace(_mel(_LOWEST_HZ), _mel(RATE / 2), _BANDS + 2, retstep=True)
    distances = _mel(np.fft.rfftfreq(_FFT, 1 / RATE))[:, None] - peaks[1:-1]
    return np.asarray(np.maximum(1 - np.abs(distances) / width, 0))


def _mel(hertz: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(1127 * np.log1p(np.divide(hertz, 700)))
