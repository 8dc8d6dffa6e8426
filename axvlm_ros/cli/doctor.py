"""`axvlm doctor`: what is installed, what is missing, and a self-test of a model."""

import os
import platform
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from importlib import metadata
from time import perf_counter

import typer
from PIL import Image, ImageDraw

from axvlm_ros import __version__
from axvlm_ros.cli.options import Model, ParamsFile, read_settings
from axvlm_ros.cli.terminal import escape_terminal, out
from axvlm_ros.dispatch import Settings
from axvlm_ros.engine import Options, Usage
from axvlm_ros.errors import MissingExtraError, VlmError, spelled
from axvlm_ros.loading import load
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
_QUESTION = 'What color is the circle?'


def doctor(model: Model = None, params_file: ParamsFile = None) -> None:
    """Say what is installed and what is missing; with --model, test that model too."""
    settings = read_settings(model, params_file)
    _show('System', _system())
    _check('ROS', _ros)
    for extra in _EXTRAS:
        _check(f'Extra {extra}', partial(_extra, extra))
    _check('NPU', partial(_npu, settings))
    if model or params_file:
        _self_test(settings)


def _show(title: str, facts: Facts) -> None:
    out.print(escape_terminal(title), style='bold')
    for name, value in facts.items():
        out.print(escape_terminal(f'  {name}: {value}'))


def _check(title: str, examine: Callable[[], Facts]) -> None:
    """What is missing is no failure: few machines need everything."""
    try:
        _show(f'{title}: ok', examine())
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

    options = Options(**settings.options)
    with closing(Npu(options.npu_provider, options.npu_device)) as npu:
        return npu.facts


def _self_test(settings: Settings) -> None:
    """The circle is red so that it also shows an encoder that takes its colours as BGR."""
    from axvlm_ros.backends.server import without_secrets

    picture = Image.new('RGB', (640, 480), 'white')
    ImageDraw.Draw(picture).ellipse((160, 80, 480, 400), fill=(220, 20, 20))
    began = perf_counter()
    with load(settings.model, **settings.options) as vlm:
        loaded = f'{perf_counter() - began:.1f} s'
        facts = {spelled(name): value for name, value in vlm.facts.items()}
        _show(f'Model {without_secrets(settings.model)}', facts)
        answer = vlm.ask(picture, _QUESTION, max_tokens=24)
    _show('Timings', {'load': loaded, **_timings(answer.usage)})
    words = re.findall(r'\w+', answer.text.lower())
    verdict = 'ok' if 'red' in words else 'failed'
    _show(f'Self-test on a red circle: {verdict}', {'question': _QUESTION, 'answer': answer.text})
    if 'red' not in words:
        if 'blue' in words:
            remedy = f'On an NPU, change {spelled("npu_channel_order")}.'
            out.print(f'  Red and blue seem swapped. {remedy}')
        raise typer.Exit(1)


def _timings(usage: Usage) -> Facts:
    rate = usage.generated_tokens / usage.decode_time if usage.decode_time else 0
    return {
        'encode': f'{usage.encode_time:.3f} s',
        'prefill': f'{usage.prefill_time:.3f} s for {usage.prompt_tokens} tokens',
        'decode': f'{usage.decode_time:.3f} s for {usage.generated_tokens} tokens ({rate:.1f}/s)',
    }
