"""Audio preprocessing: the Kaldi-style log-mel filterbank features of SeamlessM4T and w2v-BERT."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from axvlm_ros.engine import Bools, Floats
from axvlm_ros.errors import BadRequestError

SAMPLE_RATE = 16_000
MAX_SECONDS = 120

_FRAME_LENGTH, _HOP_LENGTH, _FFT_LENGTH = 400, 160, 512
_MIN_SAMPLES = _FRAME_LENGTH + _HOP_LENGTH  # A variance needs two frames.
_NUM_MEL_BINS = 80
_MIN_FREQUENCY = 20
_PRE_EMPHASIS = 0.97


def as_clip(samples: ArrayLike) -> Floats:
    """Mono float samples at 16 kHz, checked."""
    clip = np.asarray(samples)
    if clip.ndim != 1 or clip.dtype.kind != 'f':
        raise BadRequestError(
            f'A clip is a 1-D array of floats from -1 to 1, not {clip.dtype} of shape '
            f'{list(clip.shape)}. Give audio a list of mono clips at 16 kHz.'
        )
    if not _MIN_SAMPLES <= len(clip) <= MAX_SECONDS * SAMPLE_RATE:
        raise BadRequestError(
            f'A clip has {len(clip):,} samples. Give from {_MIN_SAMPLES} samples '
            f'to {MAX_SECONDS} s, at 16 kHz.'
        )
    if not np.isfinite(clip).all():
        raise BadRequestError('A clip holds NaN or infinite samples. Check how it was decoded.')
    return clip.astype(np.float32, copy=False)


def extract_features(clip: Floats) -> tuple[Floats, Bools]:
    """`input_features` [steps, 160], two stacked frames a step, and `attention_mask` [steps].

    The mask is False for a last step whose second frame is padding.
    """
    frames = sliding_window_view(clip.astype(np.float64) * 2**15, _FRAME_LENGTH)[::_HOP_LENGTH]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames -= _PRE_EMPHASIS * np.hstack([frames[:, :1], frames[:, :-1]])
    power = np.abs(np.fft.rfft(frames * np.hanning(_FRAME_LENGTH) ** 0.85, _FFT_LENGTH)) ** 2
    log_mel = np.log(np.maximum(power @ _mel_filters(), 2**-23))
    log_mel = (log_mel - log_mel.mean(axis=0)) / np.sqrt(log_mel.var(axis=0, ddof=1) + 1e-7)
    features = np.pad(log_mel, ((0, len(log_mel) % 2), (0, 0))).reshape(-1, 2 * _NUM_MEL_BINS)
    return features.astype(np.float32), np.arange(len(features)) < len(log_mel) // 2


def _mel_filters() -> NDArray[np.float64]:
    """Triangular filters [frequencies, mel bins], both spaced and shaped on the mel scale."""
    low, high = _hertz_to_mel([_MIN_FREQUENCY, SAMPLE_RATE / 2])
    centres, spacing = np.linspace(low, high, _NUM_MEL_BINS + 2, retstep=True)
    fft_mels = _hertz_to_mel(np.fft.rfftfreq(_FFT_LENGTH, 1 / SAMPLE_RATE))
    distances = fft_mels[:, None] - centres[1:-1]
    return np.asarray(np.maximum(1 - np.abs(distances) / spacing, 0))


def _hertz_to_mel(hertz: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(1127 * np.log1p(np.divide(hertz, 700)))
