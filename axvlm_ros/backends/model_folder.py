"""From a model's name, which is a folder or a Hugging Face name, to the folder of its files."""

import os
import re
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from axvlm_ros.backends import hub
from axvlm_ros.backends.model_files import listed_shards
from axvlm_ros.engine import Cancel
from axvlm_ros.errors import ModelError

_HUB_NAME = re.compile(r'\w[\w.-]*/\w[\w.-]*')
_MODEL_FILES = (
    '*.json', '*.safetensors', '*.model', 'audio_encoder.onnx',
    '*.axmodel', '*embed_tokens*', '*Embeddings.pkl', '*_tokenizer.txt',
)  # fmt: skip


def model_folder(model: str, remedy: str, cancel: Cancel | None) -> AbstractContextManager[Path]:
    """Downloads the model if need be. `remedy` says what to give instead of a wrong name."""
    path = Path(os.path.expanduser(model))  # noqa: PTH111 - Path's raises for an unknown user.
    if model and path.is_dir():
        return nullcontext(path)
    if path.is_file():
        raise ModelError(f"The model '{model}' is a file. Give the folder that holds it.")
    if not _HUB_NAME.fullmatch(model):
        raise ModelError(f"The model '{model}' is no folder here. {remedy}")
    return hub.snapshot(model, _MODEL_FILES, _is_complete, cancel)


def has_file(folder: Path, pattern: str) -> bool:
    return any(any(folder.glob(depth + pattern)) for depth in ('', '*/'))


def _is_complete(folder: Path) -> bool:
    """Whether a CPU model has all its files. An NPU package lists none, so this is false for it."""
    weights = listed_shards(folder) or [folder / 'model.safetensors']
    has_tokenizer = (folder / 'tokenizer.json').exists() or has_file(folder, '*.model')
    return has_tokenizer and all(file.exists() for file in (folder / 'config.json', *weights))
