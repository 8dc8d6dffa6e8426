"""`axvlm doctor`: what is installed, what is missing, and a self-test of a model."""

import os
import platform
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from importlib import metadata

import typer

from axvlm_ros import __version__
from axvlm_ros.cli.options import Model, Node, ParamsFile, read_settings
from axvlm_ros.cli.terminal import escape_terminal, out, show_facts
from axvlm_ros.dispatch import Settings
from axvlm_ros.engine import Options
from axvlm_ros.errors import MissingExtraError, VlmError
from axvlm_ros.ros import require_ros

Facts = Mapping[str, str]

_PACKAGES = ('numpy', 'pillow', 'tokenizers', 'ml_dtypes', 'huggingface_hub')
_EXTRAS = {
    'cpu': ('onnxruntime', 'onnx', 'filelock', 'safetensors', 'sentencepiece'),
    'bags': ('rosbags', 'mcap', 'jinja2'),
    'cluster': ('distributed',),
    'demo': ('scikit-image',),
}
_ROS_VARIABLES = ('ROS_DISTRO', 'RMW_IMPLEMENTATION', 'ROS_DOMAIN_ID')


def doctor(model: Model = None, params_file: ParamsFile = None, node: Node = None) -> None:
    """Say what is installed and what is missing; with --model, test that model too."""
    settings = read_settings(model, params_file, node)
    show_facts('System', _system())
    _check('ROS', _ros)
    for extra in _EXTRAS:
        _check(f'Extra {extra}', partial(_extra, extra))
    _check('NPU', partial(_npu, settings))
    if model or params_file:
        from axvlm_ros.cli.self_test import self_test

        if not self_test(settings):
            raise typer.Exit(1)


def _check(title: str, examine: Callable[[], Facts]) -> None:
    """What is missing is no failure: few machines need everything."""
    try:
        show_facts(f'{title}: ok', examine())
    except VlmError as error:
        out.print(f'{title}: not available', style='bold yellow')
        out.print(escape_terminal(f'  {error}'))


def _versions(packages: Sequence[str]) -> dict[str, str]:
    found = {}
    for package in packages:
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def _system() -> Facts:
    return {
        'axvlm_ros': __version__,
        'Python': platform.python_version(),
        'platform': f'{platform.platform()}, {os.cpu_count()} cores',
        **_versions(_PACKAGES),
    }


def _ros() -> Facts:
    require_ros()
    variables = {name: os.environ[name] for name in _ROS_VARIABLES if name in os.environ}
    return {**_versions(['rclpy']), 'axvlm_interfaces': 'imports', **variables}


def _extra(extra: str) -> Facts:
    found = _versions(_EXTRAS[extra])
    if missing := [package for package in _EXTRAS[extra] if package not in found]:
        raise MissingExtraError(
            f'It lacks {", ".join(missing)}. In the axvlm_ros folder, run: pip install ".[{extra}]"'
        )
    return found


def _npu(settings: Settings) -> Facts:
    from axvlm_ros.backends.axera import Npu
    from axvlm_ros.backends.axera.memory import model_fit

    options = Options(**settings.options)
    with closing(Npu(options.npu_provider, options.npu_device)) as npu:
        return npu.facts | model_fit(npu.free_memory)
