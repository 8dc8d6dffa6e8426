"""The node's parameters, each declared once. A bag test reads the same ones without ROS."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from axvlm_ros.dispatch.parameter import Changes, Parameter, parameter
from axvlm_ros.dispatch.thresholds import Thresholds
from axvlm_ros.engine import DEFAULT_QUESTION, Options, Request, Sampling
from axvlm_ros.engine.extra_body import parse_extra_body
from axvlm_ros.engine.options import CHOICES
from axvlm_ros.errors import BadRequestError, did_you_mean, parameter_name, parameter_spelling
from axvlm_ros.frames.overrides import check_overrides
from axvlm_ros.loading import DEFAULT_MODEL

ROUTES = ('ask', 'ask_stream', 'describe', 'question', 'caption')
"""The ways in which a request can come."""

_FIXED = Changes.NEVER
_MAX_NAME_LENGTH = 128  # It has to fit in a topic's name.
_ROS_BUILT_INS = re.compile(r'use_sim_time|start_type_description_service|qos_overrides\..*')


def _option(name: str, description: str) -> Any:
    default = getattr(Options, name)
    return parameter(default, description, Changes.UNLOADED, choices=CHOICES.get(name, ()))


@dataclass(frozen=True)
class CameraSettings:
    topic: str = parameter('image', 'An Image or CompressedImage topic', _FIXED)
    rotate: int = parameter(0, 'Degrees clockwise that set it upright', choices=(0, 90, 180, 270))
    reliability: str = parameter(
        'auto', 'With auto, it follows the publishers', choices=('auto', 'reliable', 'best_effort')
    )
    detect_blind: bool = parameter(True, 'A black or burnt-out frame is BAD_FRAME')
    detect_frozen: bool = parameter(False, 'One message repeated for max_frame_age is STALE_FRAME')
    detect_late: bool = parameter(True, 'The time that a frame was on its way counts as age')
    info_topic: str = parameter('', 'CameraInfo; empty is camera_info beside the image', _FIXED)
    depth_topic: str = parameter('', 'Depth that is registered to it; empty is none', _FIXED)
    encoding: str = parameter('', "Overrules the driver's label; empty keeps it")
    bit_depth: int = parameter(0, 'The bits that a 16-bit camera uses; 0 guesses', high=16)


@dataclass(frozen=True)
class WatchSettings:
    question: str = parameter('', 'The yes/no question; required')
    camera: str = parameter('', 'Empty is the first camera')
    period: float = parameter(1.0, 'Seconds between readings', low=0.01)
    on_above: float = parameter(0.7, 'The probability above which it turns true', high=1)
    off_below: float = parameter(0.3, 'The probability below which it turns false', high=1)

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(self.on_above, self.off_below)


@dataclass(frozen=True)
class Settings:
    model: str = parameter(
        DEFAULT_MODEL, 'A folder, a Hugging Face name or the URL of a server', Changes.UNLOADED
    )
    autostart: bool = parameter(True, 'Configure and activate at start', _FIXED)

    cameras: tuple[str, ...] = parameter(('front',), 'The names of the cameras', _FIXED)
    camera: Mapping[str, CameraSettings] = field(
        default_factory=lambda: {'front': CameraSettings()}
    )
    max_frame_age: float = parameter(2.0, 'The age in seconds at which a frame is stale', low=0.001)
    history_mb: float = parameter(32.0, 'Megabytes of recent frames kept for each camera', _FIXED)

    default_question: str = parameter(DEFAULT_QUESTION, 'Asked when a request has no question')
    max_tokens: int = parameter(Request.max_tokens, 'The longest answer', low=1)
    timeout: float = parameter(60.0, 'Seconds that a request may take, queue included', low=0.001)
    queue_size: int = parameter(16, 'Requests that may wait; one more is BUSY', low=1, high=1000)
    min_confidence: float = parameter(Request.min_confidence, 'Below it, choice is empty', high=1)

    temperature: float = parameter(Sampling.temperature, '0 picks the likeliest token')
    top_k: int = parameter(Sampling.top_k, 'Sample from this many tokens; 0 is all')
    top_p: float = parameter(Sampling.top_p, 'Sample from this much probability', low=0.001, high=1)
    repetition_penalty: float = parameter(Sampling.repetition_penalty, '1 is none', low=0.001)
    seed: int = parameter(-1, 'Makes sampling repeatable; -1 does not', low=-1)

    caption_period: float = parameter(0.0, 'Seconds between background descriptions; 0 is off')
    watches: tuple[str, ...] = parameter((), 'The names of the standing questions')
    watch: Mapping[str, WatchSettings] = field(default_factory=dict)
    watch_refresh: float = parameter(10.0, 'The most seconds that a watch skips an unchanged scene')

    max_tiles: int = _option('max_tiles', 'Tiles to cut a picture into; 0 leaves it to the model')
    tokenizer: str = _option('tokenizer', 'A file or a hub name, for an NPU package that has none')
    cpu_threads: int = _option('cpu_threads', '0 uses every core')
    cpu_low_memory: bool = _option('cpu_low_memory', 'An 8-bit encoder too: smaller, less exact')
    cpu_resolution: int = _option('cpu_resolution', "A picture's longest side; 0 is the model's")
    npu_provider: str = _option('npu_provider', "The board's own NPU, or an M.2 card")
    npu_device: int = _option('npu_device', 'Which card')
    npu_kv_cache: str = _option('npu_kv_cache', 'Where the KV cache lives')
    npu_channel_order: str = _option('npu_channel_order', 'What the vision encoder is given')
    server_model: str = _option('server_model', "The served model's name; empty asks the server")
    server_timeout: float = _option('server_timeout', 'Seconds that one request to it may take')

    frame_spacing: float = parameter(0.0, 'The least seconds between the frames of frame_count')
    max_stamp_gap: float = parameter(0.0, "The most seconds from a stamp to its frame's; 0 is any")
    conversation_timeout: float = parameter(300.0, 'Idle seconds until an id is new; 0 is never')
    sentence_from: tuple[str, ...] = parameter(
        ROUTES, 'What goes to ~/sentence', choices=(*ROUTES, 'find')
    )

    finder_model: str = _option('finder_model', 'The SigLIP 2 that finds things, on first use')
    finder_cpu_model: str = _option('finder_cpu_model', 'For boxes, if that is an NPU package')
    finder_min_score: float = parameter(Request.min_score, 'Below it, a thing is absent', high=1)
    fixed_frame: str = parameter('map', 'The frame of positions and viewpoints')
    base_frame: str = parameter('base_link', "The robot's frame, whose pose is a viewpoint")
    recall_path: str = parameter('', 'The file of what was seen; empty is off', Changes.UNLOADED)
    recall_period: float = parameter(1.0, 'The least seconds between kept frames', low=0.01)
    recall_max_mb: float = parameter(500.0, 'Beyond this size, the oldest frames go', low=0.1)

    pack_questions: bool = _option('pack_questions', 'Questions asked together share one pass')
    reuse_prefix: bool = _option('reuse_prefix', 'A prompt continues from the last KV cache')

    server_extra_body: str = _option('server_extra_body', 'JSON that is merged into each request')
    server_max_side: int = _option('server_max_side', 'The longest side that is sent; 0 is any')

    scene_reuse: float = parameter(
        10.0, 'The most seconds that an unchanged scene keeps its encoding; 0 is off'
    )
    drafts: bool = _option('drafts', 'Speculative decoding, with drafts from earlier answers')

    @classmethod
    def read(cls, values: Mapping[str, Any]) -> 'Settings':
        """From values by parameter name, as typed. `warnings` tells of the names it ignores."""
        return cls._read(values, lambda name: True)

    @classmethod
    def _read(cls, values: Mapping[str, Any], is_required: Callable[[str], bool]) -> 'Settings':
        """A watch may lack its question, unless that parameter `is_required`."""
        named = _read_group(cls, '', values)
        _check_names('cameras', named['cameras'])
        _check_names('watches', named['watches'])
        settings = cls(
            **named,
            camera={
                name: CameraSettings(**_read_group(CameraSettings, f'camera.{name}.', values))
                for name in named['cameras']
            },
            watch={
                name: WatchSettings(**_read_group(WatchSettings, f'watch.{name}.', values))
                for name in named['watches']
            },
        )
        _check_question('default_question', settings.default_question)
        with parameter_spelling():
            parse_extra_body(settings.server_extra_body)
        for name, camera in settings.camera.items():
            if fault := check_overrides(camera.encoding, camera.bit_depth):
                raise BadRequestError(f'The parameter camera.{name}.{fault}')
        for name, watch in settings.watch.items():
            if watch.question or is_required(f'watch.{name}.question'):
                _check_question(f'watch.{name}.question', watch.question)
            settings.camera_name(watch.camera, f"The parameter 'watch.{name}.camera'")
            if watch.off_below > watch.on_above:
                raise BadRequestError(
                    f"The parameter 'watch.{name}.off_below' is {watch.off_below}; "
                    f'it must be at most on_above, which is {watch.on_above}.'
                )
        return settings

    def table(self) -> dict[str, tuple[Parameter, Any]]:
        """Each parameter and its value by name, those of the cameras and watches included."""
        groups: dict[str, Any] = {
            '': self,
            **{f'camera.{name}.': camera for name, camera in self.camera.items()},
            **{f'watch.{name}.': watch for name, watch in self.watch.items()},
        }
        return {
            prefix + name: (declared, getattr(group, attribute))
            for prefix, group in groups.items()
            for name, attribute, declared in _declarations(type(group))
        }

    def changed(self, values: Mapping[str, Any]) -> 'Settings':
        """ROS sets one parameter at a time, so a new watch may be listed before its question."""
        current = {name: value for name, (_, value) in self.table().items()}
        return self._read(current | dict(values), lambda name: bool(current.get(name)))

    def warnings(self, names: Iterable[str], outcome: str = 'ignored') -> list[str]:
        """A line for each of `names` that is no parameter."""
        table = self.table()
        return [
            f"There is no parameter '{name}'; it is {outcome}.{self._hint(name, table)}"
            for name in names
            if name not in table and not _ROS_BUILT_INS.fullmatch(name)
        ]

    def camera_name(self, asked: str, asker: str = 'The request') -> str:
        """The camera that `asked` means; empty is the first."""
        if not self.cameras:
            raise BadRequestError(f"{asker} needs a camera, but the parameter 'cameras' is empty.")
        if asked and asked not in self.cameras:
            raise BadRequestError(
                f'{asker} names the camera {asked[:80]!r}. Use one of: {", ".join(self.cameras)}.'
            )
        return asked or self.cameras[0]

    @property
    def options(self) -> dict[str, Any]:
        """The keywords for `axvlm_ros.load`."""
        return {option.name: getattr(self, option.name) for option in fields(Options)}

    @property
    def sampling(self) -> Sampling:
        seed = self.seed if self.seed >= 0 else None
        return Sampling(self.temperature, self.top_k, self.top_p, self.repetition_penalty, seed)

    def _hint(self, name: str, known: Iterable[str]) -> str:
        if name.startswith((extra_body := parameter_name('server_extra_body')) + '.'):
            return f" Put the whole JSON of '{extra_body}' in single quotes."
        group, _, rest = name.partition('.')
        member = rest.partition('.')[0]
        listed = {'camera': 'cameras', 'watch': 'watches'}.get(group)
        if listed and '.' in rest and member not in getattr(self, listed):
            return f" '{member}' is not in '{listed}'.{did_you_mean(member, getattr(self, listed))}"
        return did_you_mean(name, [*known, 'use_sim_time'])


def _declarations(group: type[Any]) -> list[tuple[str, str, Parameter]]:
    """Each parameter's name, attribute and declaration."""
    return [
        (parameter_name(each.name), each.name, each.metadata['parameter'])
        for each in fields(group)
        if each.metadata
    ]


def _read_group(group: type[Any], prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        attribute: declared.read(prefix + name, values.get(prefix + name, declared.default))
        for name, attribute, declared in _declarations(group)
    }


def _check_names(listed: str, names: tuple[str, ...]) -> None:
    for name in names:
        is_valid = re.fullmatch(r'[A-Za-z][A-Za-z0-9_]*', name) and len(name) <= _MAX_NAME_LENGTH
        if not is_valid or names.count(name) > 1:
            raise BadRequestError(
                f"The parameter '{listed}' holds {name!r}. Give each name once, starting with a "
                f'letter and made of up to {_MAX_NAME_LENGTH} letters, digits and underscores.'
            )


def _check_question(name: str, question: str) -> None:
    try:
        Request(question)
    except BadRequestError as error:
        raise BadRequestError(f"The parameter '{name}' is not a question. {error}") from error
