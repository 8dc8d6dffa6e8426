"""Work on an existing Dask cluster. Frames travel with their tasks; no bag is shared."""

import asyncio
import itertools
import logging
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import dask
from distributed import Client, Future

import axvlm_ros
from axvlm_ros.backends.server import without_secrets
from axvlm_ros.dispatch import Settings
from axvlm_ros.engine import Answer, Cancel
from axvlm_ros.errors import BadRequestError, ModelError, VlmError, parameter_spelling
from axvlm_ros.loading import load
from axvlm_ros.replay.executors import FrameTask, answer_task
from axvlm_ros.replay.search.encoder import create_finder
from axvlm_ros.replay.search.recordings import SourceFrame

logger = logging.getLogger(__name__)

CONNECT_SECONDS = 10.0
NO_WORKER_SECONDS = 120.0
"""How long a cluster may have no worker at all."""
TASKS_PER_THREAD = 3

# On a worker: its one model, which serves one thread at a time.
_models: dict[tuple[str, str], Any] = {}
_model_lock = threading.Lock()


class Encoding(NamedTuple):
    space: str
    encoding: bytes


def answer_on_cluster(
    address: str, tasks: Iterable[FrameTask], settings: Settings
) -> Generator[list[Answer], None, None]:
    return _map(address, _answer_on_worker, tasks, settings)


def encode_on_cluster(
    address: str, frames: Iterable[SourceFrame | None], settings: Settings
) -> Generator[Encoding | None, None, None]:
    """None stays None: it holds the place of a frame that needs no work."""
    return _map(address, _encode_on_worker, frames, settings)


def _map(
    address: str, work: Callable[..., Any], tasks: Iterable[Any], settings: Settings
) -> Generator[Any, None, None]:
    """Only a few frames per worker are in flight. Dask reruns those of a worker that dies."""
    quiet = {'distributed.admin.large-graph-warning-threshold': '1 GB'}
    with dask.config.set(quiet), _connect(address) as client:
        waiting = iter(tasks)
        pending: deque[Future[Any] | None] = deque()
        try:
            while True:
                capacity = TASKS_PER_THREAD * max(1, sum(client.nthreads().values()))
                for task in itertools.islice(waiting, max(capacity - len(pending), 0)):
                    arguments = (task, settings, axvlm_ros.__version__)
                    pending.append(client.submit(work, *arguments, pure=False) if task else None)
                if not pending:
                    return
                future = pending.popleft()
                yield None if future is None else _result(client, future)
        except VlmError:
            raise
        except Exception as error:
            raise ModelError(
                f'The cluster at {address} failed ({type(error).__name__}: {error}). Check that '
                'its scheduler and workers are running, with this version of axvlm_ros.'
            ) from error
        finally:
            with suppress(Exception):  # The cluster may be gone; report the first error.
                client.cancel([future for future in pending if future is not None])
                client.run(_unload, _model_key(settings))


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """A client whose scheduler has died logs a traceback for each task that it cancels."""
    return not (record.exc_info and record.exc_info[0] is asyncio.CancelledError)


def _connect(address: str) -> Client:
    logging.getLogger('distributed.client').addFilter(_is_worth_logging)
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadRequestError(
            f"No Dask scheduler answers at '{address}' ({error}). "
            'Start one with `dask scheduler`, and give its address as tcp://HOST:8786.'
        ) from error


def _result(client: Client, future: 'Future[Any]') -> Any:
    while not future.done():
        if not client.nthreads():
            logger.warning('The cluster has no worker; waiting %.0f s for one.', NO_WORKER_SECONDS)
            client.wait_for_workers(1, timeout=NO_WORKER_SECONDS)
        with suppress(TimeoutError, asyncio.TimeoutError):
            future.exception(timeout=2)
    return future.result()


def _model_key(settings: Settings) -> str:
    return repr((settings.model, settings.options))


@parameter_spelling()
def _answer_on_worker(task: FrameTask, settings: Settings, version: str) -> list[Answer]:
    with _model(settings.model, settings, version, partial(load, settings.model)) as vlm:
        return answer_task(vlm, task, settings)


@parameter_spelling()
def _encode_on_worker(frame: SourceFrame, settings: Settings, version: str) -> Encoding:
    with _model(settings.finder_model, settings, version, create_finder) as finder:
        [picture] = frame.scene().pictures()
        return Encoding(finder.encoding_space(Cancel()), finder.encode(picture, Cancel()))


@contextmanager
def _model(
    name: str, settings: Settings, version: str, create: Callable[..., Any]
) -> Iterator[Any]:
    if version != axvlm_ros.__version__:
        raise ModelError(
            f'A worker has axvlm_ros {axvlm_ros.__version__}, and this machine {version}. '
            'Install the same version on both.'
        )
    key = (_model_key(settings), name)
    with _model_lock:
        if key not in _models:
            while _models:
                _models.popitem()[1].close()
            _models[key] = create(**settings.options)
            worker_log = logging.getLogger('distributed.worker')
            worker_log.info('axvlm loaded %s', without_secrets(name))
        yield _models[key]


async def _unload(key: str) -> None:
    def close() -> None:
        with _model_lock:
            for loaded in [each for each in _models if each[0] == key]:
                _models.pop(loaded).close()

    await asyncio.to_thread(close)  # The worker's own loop must keep up its heartbeat.
