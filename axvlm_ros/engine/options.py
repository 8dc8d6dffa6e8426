"""How a model is to be loaded."""

import logging
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from axvlm_ros.engine.cancel import Cancel
from axvlm_ros.engine.extra_body import parse_extra_body
from axvlm_ros.errors import BadRequestError, spelled

logger = logging.getLogger(__name__)

DEFAULT_FINDER = 'google/siglip2-base-patch16-224'

CHOICES = {
    'npu_provider': ('auto', 'board', 'card'),
    'npu_kv_cache': ('auto', 'device', 'host'),
    'npu_channel_order': ('rgb', 'bgr'),
}


@dataclass(frozen=True)
class Options:
    """The keywords of `load`. The node's parameter `cpu.threads` is `cpu_threads`, and so on."""

    max_tiles: int = 1
    """The most tiles to cut a picture into; 1 shows it whole, 0 leaves it to the model."""
    tokenizer: str = ''
    """A tokenizer.json, its folder or a Hugging Face name, for an NPU package that has none."""
    cpu_threads: int = 0
    """0 uses every core."""
    cpu_low_memory: bool = False
    cpu_resolution: int = 0
    """The longest side of a picture at the encoder's input; 0 is the model's own."""
    npu_provider: str = 'auto'
    npu_device: int = 0
    npu_kv_cache: str = 'auto'
    npu_channel_order: str = 'rgb'
    server_model: str = ''
    """The served model's name; empty asks the server."""
    server_timeout: float = 300.0
    """Seconds that one request to a server may take."""
    finder_model: str = DEFAULT_FINDER
    """The SigLIP 2 for `Vlm.find`: a folder or a Hugging Face name. It is loaded at first use."""
    finder_cpu_model: str = DEFAULT_FINDER
    """What gives the boxes if `finder_model` is an NPU package, which gives only vectors."""
    pack_questions: bool = True
    """Questions that are asked together share a pass. `axvlm doctor --model` tests it."""
    reuse_prefix: bool = True
    """A prompt continues from the KV cache of the one before. The doctor tests that too."""
    server_extra_body: str = ''
    """A JSON object that is merged into each request to a server."""
    server_max_side: int = 1920
    """The longest side, in pixels, of a picture that is sent to a server; 0 is any."""
    drafts: bool = True
    """Speculative decoding: a pass also checks tokens that earlier answers make likely."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name in CHOICES and value not in CHOICES[name]:
                raise BadRequestError(
                    f'{spelled(name)} is {value!r}; use {" or ".join(CHOICES[name])}.'
                )
            if isinstance(value, int) and value < 0:
                raise BadRequestError(f'{spelled(name)} is {value}; it must be 0 or more.')
        if not isinstance(side := self.server_max_side, int):
            raise BadRequestError(f'{spelled("server_max_side")} is {side!r}; give whole pixels.')
        parse_extra_body(self.server_extra_body)

    def warn_ignored(self, name: str, reason: str) -> None:
        """For an option that is set but cannot be honoured. A refusal would stop a good robot."""
        logger.warning('%s is %r, and is ignored: %s.', spelled(name), getattr(self, name), reason)

    def warn_if_tiled(self, model: str) -> None:
        """For a model that takes each picture whole."""
        if self.max_tiles > 1:
            self.warn_ignored('max_tiles', f'{model} is given each picture whole')


@dataclass(frozen=True)
class LoadJob:
    """What a family needs to load itself from a folder."""

    folder: Path
    options: Options = Options()
    cancel: Cancel = field(default_factory=Cancel)
    """To be checked between steps: a load can take minutes."""
    resources: ExitStack = field(default_factory=ExitStack)
    """What must be freed. It is closed if the load fails, or else when the `LocalVlm` is."""
