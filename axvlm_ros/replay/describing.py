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
from axvlm_ros.replay.looks import Answerer, Look, answers_to
from axvlm_ros.replay.reports.journal import Journal
from axvlm_ros.replay.views import View, choose_view

_ONLY_SPEED = ('cpu_threads', 'npu_provider', 'npu_device', 'npu_kv_cache', 'server_timeout')
# JSONL format 1 hashes these even at their defaults. Add nothing here.
_ALWAYS_HASHED = ('temperature', 'top_k', 'top_p', 'repetition_penalty', 'seed')


@dataclass(frozen=True, eq=False)
class Drive:
    """A bag's camera, and the numbers of the frames to describe."""

    bag: Bag
    view: View
    numbers: NDArray[np.intp]


@dataclass(frozen=True)
class Description:
    drive: Drive
    look: Look
    answer: Answer


def open_drives(
    paths: Sequence[Path],
    settings: Settings,
    cleanup: ExitStack,
    *,
    topic: str | None,
    camera: str | None,
    every: float,
) -> list[Drive]:
    drives = []
    for path in {path.resolve(): path for path in paths}.values():
        bag = cleanup.enter_context(Bag(path))
        view = choose_view(bag, settings, topic, camera)
        drives.append(Drive(bag, view, _sample(bag, view.topic, every, settings.max_frame_age)))
    return drives


def open_journal(path: Path, query: Query, settings: Settings) -> Journal:
    return Journal(path, without_secrets(settings.model), _setup_digest(query, settings))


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
    for field in fields(request.sampling):
        value = getattr(request.sampling, field.name)
        if field.name in _ALWAYS_HASHED or value != field.default:
            setup[field.name] = value
    for name, value in settings.options.items():
        if name not in _ONLY_SPEED and value != getattr(Settings, name):
            setup[name] = value
    return hashlib.sha256(repr(sorted(setup.items())).encode()).hexdigest()[:16]


def describe(
    drives: Sequence[Drive],
    query: Query,
    settings: Settings,
    answerer: Answerer,
    journal: Journal | None = None,
) -> Generator[Description, None, None]:
    """In order. What the journal holds is not asked again, and what is new is added to it."""

    def looks() -> Iterator[tuple[Drive, Look, Answer | None]]:
        for drive in drives:
            for number in drive.numbers:
                look = Look(drive.bag.frame(drive.view.topic, number), drive.view, (query,))
                yield drive, look, journal.recall(drive.bag.path, look) if journal else None

    # The answerer reads ahead on a pass of its own, so that no frame waits in memory.
    new = (look for _, look, known in looks() if known is None)
    with closing(answers_to(new, settings, answerer)) as answered:
        for drive, look, answer in looks():
            if answer is None:
                [answer] = next(answered)
                if journal:
                    journal.add(drive.bag.path, look.frame, answer)
            yield Description(drive, look, answer)


def _sample(bag: Bag, topic: str, every: float, max_frame_age: float) -> NDArray[np.intp]:
    """The first frame, and each that is the fresh, newest one at some multiple of `every`."""
    times = bag.times(topic) - bag.start_ns
    step = max(1, round(min(every, 1e9) * 1e9))
    ticks = -(-times // step) * step
    replaced = np.append(times[1:], round(bag.duration * 1e9) + 1)
    wanted = (ticks < replaced) & (ticks - times <= max_frame_age * 1e9)
    wanted[np.searchsorted(times, times[0], side='right') - 1] = True
    return np.flatnonzero(wanted)
