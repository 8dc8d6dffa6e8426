"""`axvlm replay`: bags -> a frame every so often -> answers."""

import hashlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.backends.server import without_secrets
from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.engine import Answer
from axvlm_ros.replay.bags.bag import Bag
from axvlm_ros.replay.bindings import CameraBinding, bind_camera
from axvlm_ros.replay.executors import Executor, FrameTask, run_tasks
from axvlm_ros.replay.reports.result_log import ResultLog

_SPEED_OPTIONS = ('cpu_threads', 'npu_provider', 'npu_device', 'npu_kv_cache', 'server_timeout')
_FINDER_OPTIONS = ('finder_model', 'finder_cpu_model')  # A replay finds nothing.
# JSONL format 1 hashes these even at their defaults. Add nothing here.
_ALWAYS_HASHED = ('temperature', 'top_k', 'top_p', 'repetition_penalty', 'seed')


@dataclass(frozen=True, eq=False)
class SampledBag:
    """A bag's camera, and the numbers of the frames to describe."""

    bag: Bag
    binding: CameraBinding
    numbers: NDArray[np.intp]


@dataclass(frozen=True)
class Description:
    sampled: SampledBag
    task: FrameTask
    answer: Answer


def sample_bags(
    paths: Sequence[Path],
    settings: Settings,
    cleanup: ExitStack,
    *,
    topic: str | None,
    camera: str | None,
    every: float,
) -> list[SampledBag]:
    sampled_bags = []
    for path in {path.resolve(): path for path in paths}.values():
        bag = cleanup.enter_context(Bag(path))
        binding = bind_camera(bag, settings, topic, camera)
        numbers = sample_frames(bag, binding.topic, every, settings.max_frame_age)
        sampled_bags.append(SampledBag(bag, binding, numbers))
    return sampled_bags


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
    for field in fields(request.sampling):
        value = getattr(request.sampling, field.name)
        if field.name in _ALWAYS_HASHED or value != field.default:
            setup[field.name] = value
    for name, value in settings.options.items():
        if name not in (*_SPEED_OPTIONS, *_FINDER_OPTIONS) and value != getattr(Settings, name):
            setup[name] = value
    return hashlib.sha256(repr(sorted(setup.items())).encode()).hexdigest()[:16]


def describe(
    sampled_bags: Sequence[SampledBag],
    query: Query,
    settings: Settings,
    executor: Executor,
    result_log: ResultLog | None = None,
) -> Generator[Description, None, None]:
    """In order. What the result log holds is not asked again, and what is new is added to it."""

    def tasks() -> Iterator[tuple[SampledBag, FrameTask, Answer | None]]:
        for sampled in sampled_bags:
            for number in sampled.numbers:
                task = FrameTask(
                    sampled.bag.frame(sampled.binding.topic, number), sampled.binding, (query,)
                )
                yield sampled, task, result_log.find(sampled.bag.path, task) if result_log else None

    # The executor reads ahead through a second iterator, so that no frame waits in memory.
    new = (task for _, task, known in tasks() if known is None)
    with closing(run_tasks(new, settings, executor)) as answered:
        for sampled, task, answer in tasks():
            if answer is None:
                [answer] = next(answered)
                if result_log:
                    result_log.add(sampled.bag.path, task.frame, answer)
            yield Description(sampled, task, answer)


def sample_frames(bag: Bag, topic: str, every: float, max_frame_age: float) -> NDArray[np.intp]:
    """The first frame, and each that is the fresh, newest one at some multiple of `every`."""
    times = bag.times(topic) - bag.start_ns
    step = max(1, round(min(every, 1e9) * 1e9))
    ticks = -(-times // step) * step
    replaced = np.append(times[1:], round(bag.duration * 1e9) + 1)
    wanted = (ticks < replaced) & (ticks - times <= max_frame_age * 1e9)
    wanted[np.searchsorted(times, times[0], side='right') - 1] = True
    return np.flatnonzero(wanted)
