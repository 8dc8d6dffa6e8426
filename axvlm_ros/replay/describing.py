"""`axvlm replay`: sources -> a frame every so often -> answers."""

import hashlib
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.backends.server import without_secrets
from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.engine import Answer
from axvlm_ros.replay.bindings import CameraBinding
from axvlm_ros.replay.executors import Executor, FrameTask, run_tasks
from axvlm_ros.replay.media.pictures import Folder
from axvlm_ros.replay.reports.result_log import ResultLog, source_name
from axvlm_ros.replay.reports.thumbnails import thumbnail
from axvlm_ros.replay.sampling import sample_frames
from axvlm_ros.replay.source import Source
from axvlm_ros.replay.source_binding import bind_source
from axvlm_ros.replay.sources import open_source

_SPEED_OPTIONS = ('cpu_threads', 'npu_provider', 'npu_device', 'npu_kv_cache', 'server_timeout')
_FINDER_OPTIONS = ('finder_model', 'finder_cpu_model')  # A replay finds nothing.
# JSONL format 1 hashes these even at their defaults. Add nothing here.
_ALWAYS_HASHED = ('temperature', 'top_k', 'top_p', 'repetition_penalty', 'seed')


@dataclass(frozen=True, eq=False)
class SampledSource:
    """A source's camera, and the numbers of the frames to describe."""

    source: Source
    binding: CameraBinding
    numbers: NDArray[np.intp]

    def task(self, number: int, query: Query) -> FrameTask:
        return FrameTask(self.source.frame(self.binding.topic, number), self.binding, (query,))


@dataclass(frozen=True)
class Description:
    sampled: SampledSource
    number: int
    answer: Answer
    thumbnail: bytes = b''

    @property
    def time_ns(self) -> int:
        return int(self.sampled.source.times(self.sampled.binding.topic)[self.number])

    @property
    def seconds(self) -> float:
        return self.sampled.source.seconds(self.time_ns)

    @property
    def file(self) -> str:
        """The picture's name, in a folder."""
        source = self.sampled.source
        return source.files[self.number].name if isinstance(source, Folder) else ''


def sample_sources(
    paths: Sequence[Path],
    settings: Settings,
    cleanup: ExitStack,
    *,
    topic: str | None,
    camera: str | None,
    every: float,
) -> list[SampledSource]:
    sampled_sources = []
    for path in {source_name(path): path for path in paths}.values():
        source = cleanup.enter_context(open_source(path))
        binding = bind_source(source, settings, topic, camera)
        numbers = sample_frames(source, binding.topic, every, settings.max_frame_age)
        sampled_sources.append(SampledSource(source, binding, numbers))
    return sampled_sources


def open_result_log(path: Path, query: Query, settings: Settings) -> ResultLog:
    return ResultLog(path, without_secrets(settings.model), _setup_digest(query, settings))


def _setup_digest(query: Query, settings: Settings) -> str:
    """A hash of the settings that shape an answer. Stored files hold it, so it must not change.

    A setting at its default is left out, so that a release that adds one can still resume.
    """
    request = query.request(settings)
    setup = {
        'model': without_secrets(settings.model),
        'rotate': {name: each.rotate for name, each in settings.camera.items() if each.rotate},
        'yes_no': request.yes_no,
        'max_tokens': request.max_tokens,
        'min_confidence': request.min_confidence,
    }
    if unchecked := [name for name, each in settings.camera.items() if not each.detect_blind]:
        setup['blind frames answered'] = unchecked
    if request.choices:
        setup['choices'] = request.options
    for name, each in settings.camera.items():
        if each.encoding or each.bit_depth:
            setup[f'camera.{name}'] = (each.encoding, each.bit_depth)
    for field in fields(request.sampling):
        value = getattr(request.sampling, field.name)
        if field.name in _ALWAYS_HASHED or value != field.default:
            setup[field.name] = value
    for name, value in settings.options.items():
        if name not in (*_SPEED_OPTIONS, *_FINDER_OPTIONS) and value != getattr(Settings, name):
            setup[name] = value
    return hashlib.sha256(repr(sorted(setup.items())).encode()).hexdigest()[:16]


def describe(
    sampled_sources: Sequence[SampledSource],
    query: Query,
    settings: Settings,
    executor: Executor,
    result_log: ResultLog | None = None,
    *,
    thumbnails: bool = False,
) -> Generator[Description, None, None]:
    """In order. What the result log holds is not asked again, and what is new is added to it.

    Each frame is decoded once, and one that the log holds only for its thumbnail.
    """
    frames = [(sampled, int(number)) for sampled in sampled_sources for number in sampled.numbers]
    # Looked up once, so that a picture that changes meanwhile cannot put the answers out of step.
    offsets = [
        result_log.find(sampled.source, sampled.binding, number, query) if result_log else None
        for sampled, number in frames
    ]
    in_flight: deque[FrameTask] = deque()  # The executor may read ahead.

    def new_tasks() -> Iterator[FrameTask]:
        for (sampled, number), offset in zip(frames, offsets, strict=True):
            if offset is None:
                in_flight.append(sampled.task(number, query))
                yield in_flight[-1]

    with closing(run_tasks(new_tasks(), settings, executor, strict=False)) as answered:
        for (sampled, number), offset in zip(frames, offsets, strict=True):
            if result_log and offset is not None:
                answer = result_log.answer_at(offset)
                picture = thumbnail(sampled.task(number, query)) if thumbnails else b''
            else:
                [answer], task = next(answered), in_flight.popleft()
                if result_log:
                    result_log.add(sampled.source, number, task.frame, answer)
                picture = thumbnail(task) if thumbnails else b''
            yield Description(sampled, number, answer, picture)
