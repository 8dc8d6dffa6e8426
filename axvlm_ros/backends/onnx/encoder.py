"""Run a converted vision encoder, one image at a time."""

from __future__ import annotations

from pathlib import Path

from axvlm_ros.backends.onnx.checkpoint import Tensor
from axvlm_ros.backends.onnx.session import Session
from axvlm_ros.engine import Cancel, Floats, LoadJob, Options
from axvlm_ros.errors import BadRequestError, spelled

ENCODER_FILE = 'encoder.onnx'


class OnnxEncoder:
    """Runs a folder's `ENCODER_FILE`, whose input `view` and output are batches of one image."""

    def __init__(self, folder: Path, job: LoadJob) -> None:
        self._session = Session(folder / ENCODER_FILE, job)

    def __call__(self, pixels: Tensor, cancel: Cancel, **other_inputs: Tensor) -> Floats:
        """The image's embeddings, [tokens, hidden_size]."""
        [embeddings] = self._session.run({'view': pixels[None], **other_inputs}, cancel)
        return embeddings.squeeze(0)


def require_native_resolution(options: Options, family: str) -> None:
    """Refuse `cpu_resolution`, for a family whose encoder cannot change its input size."""
    if options.cpu_resolution:
        raise BadRequestError(
            f'{spelled("cpu_resolution")} is {options.cpu_resolution}, but {family} sees pictures '
            'only at its own size. Set it to 0.'
        )
