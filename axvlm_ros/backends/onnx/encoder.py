"""An encoder that takes one view at a time, at the size that its model sets."""

from __future__ import annotations

from pathlib import Path

from axvlm_ros.backends.onnx.checkpoint import Tensor
from axvlm_ros.backends.onnx.session import Session
from axvlm_ros.engine import Cancel, Floats, LoadJob, Options
from axvlm_ros.errors import BadRequestError

ENCODER_FILE = 'encoder.onnx'


class ViewEncoder:
    """Runs a folder's `ENCODER_FILE`, whose input `view` and output are batches of one."""

    def __init__(self, folder: Path, job: LoadJob) -> None:
        self._session = Session(folder / ENCODER_FILE, job)

    def __call__(self, view: Tensor, cancel: Cancel, **other_inputs: Tensor) -> Floats:
        """[rows, width]"""
        [vectors] = self._session.run({'view': view[None], **other_inputs}, cancel)
        return vectors.squeeze(0)


def check_own_resolution(options: Options, family: str) -> None:
    if options.cpu_resolution:
        raise BadRequestError(
            f'cpu_resolution is {options.cpu_resolution}, but {family} sees pictures only at its '
            'own size. Set it to 0.'
        )
