"""Resolves `model` (a folder, a Hugging Face name or a URL) to a family and a backend."""

import logging
import os
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from axvlm_ros.backends.model_files import read_json
from axvlm_ros.backends.model_folder import has_file, model_folder
from axvlm_ros.engine import Cancel, LoadJob, Options, Vlm
from axvlm_ros.errors import BadRequestError, MissingFileError, ModelError, did_you_mean, spelled
from axvlm_ros.extras import needs
from axvlm_ros.families import CPU_FAMILIES, NPU_FAMILIES
from axvlm_ros.finder.siglip_finder import SiglipFinder

logger = logging.getLogger(__name__)

DEFAULT_MODEL = 'HuggingFaceTB/SmolVLM2-500M-Video-Instruct'

_BACKENDS = {'cpu': 'the CPU', 'npu': 'the NPU', 'server': 'a server'}
_NAMES = f'Give a folder, a Hugging Face name such as {DEFAULT_MODEL}, or the URL of a server.'


def load(
    model: str | os.PathLike[str] = DEFAULT_MODEL, *, cancel: Cancel | None = None, **options: Any
) -> Vlm:
    """Load a folder, a Hugging Face name or a server's URL. `options` are those of `Options`."""
    known = [field.name for field in fields(Options)]
    for name in options.keys() - known:
        raise BadRequestError(f"There is no option '{name}'.{did_you_mean(name, known)}")
    model, cancel = os.fspath(model).strip(), cancel or Cancel()
    validated = Options(**options)  # Before a long download.
    if is_url(model):
        from axvlm_ros.backends.server import connect

        vlm = connect(model, validated, cancel)
        _log_unused(validated, 'server')
    else:
        with model_folder(model, _NAMES, cancel) as folder:
            vlm = _load_folder(LoadJob(folder, validated, cancel))
    vlm.finder = SiglipFinder(validated)
    return vlm


def _load_folder(job: LoadJob) -> Vlm:
    is_npu_package = has_file(job.folder, '*.axmodel')
    family = _npu_family(job.folder) if is_npu_package else _cpu_family(job.folder)
    try:
        job.cancel.check()
        vlm: Vlm = family.load(job)
    except BaseException:
        job.resources.close()
        raise
    _log_unused(job.options, 'npu' if is_npu_package else 'cpu')
    return vlm


def _log_unused(options: Options, backend: str) -> None:
    """Another backend's options are no fault: one parameter file serves a robot and a laptop."""
    for name, value in vars(options).items():
        owner = 'npu' if name == 'tokenizer' else name.partition('_')[0]
        if owner in _BACKENDS and owner != backend and value != getattr(Options, name):
            logger.info('%s is unused, as the model runs on %s.', spelled(name), _BACKENDS[backend])


def is_url(model: str) -> bool:
    return model.lower().startswith(('http://', 'https://'))


def find_folder(model: str, cancel: Cancel | None = None) -> Path:
    """The folder that holds a model, downloaded first if it is a Hugging Face name."""
    with model_folder(model, _NAMES, cancel) as folder:
        return folder


def _npu_family(folder: Path) -> ModuleType:
    for name in NPU_FAMILIES:
        family = import_module(f'axvlm_ros.families.{name}.npu')
        if family.recognises(folder):
            return family
    raise MissingFileError(
        f'{folder} holds .axmodel files, but not those of a package in docs/ax650.md. '
        "Check that the download is whole; or run `axllm serve` on it and give that server's URL."
    )


def _cpu_family(folder: Path) -> ModuleType:
    if not any(folder.glob('*.safetensors')):
        raise MissingFileError(
            f'{folder} holds neither .safetensors nor .axmodel files. '
            'Give the folder of a model in docs/models.md.'
        )
    model_type = read_json(folder / 'config.json').get('model_type')
    if not isinstance(model_type, str) or model_type not in CPU_FAMILIES:
        raise ModelError(
            f'{folder} holds a model of type {model_type!r}. The CPU runs '
            f'{", ".join(CPU_FAMILIES)}; run any other on a server, and give its URL.'
        )
    with needs('cpu'):
        return import_module(f'axvlm_ros.families.{CPU_FAMILIES[model_type]}.cpu')
