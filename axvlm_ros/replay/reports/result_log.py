"""The JSONL file of a replay: one answer a line, synced to disk, so that a run can resume."""

import fcntl
import hashlib
import json
import os
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

from axvlm_ros.backends.server.markers import has_closer
from axvlm_ros.dispatch import Query
from axvlm_ros.engine import Answer
from axvlm_ros.errors import BadRequestError, Status
from axvlm_ros.replay.bags.files import split_part
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.bindings import CameraBinding
from axvlm_ros.replay.media.base import Media
from axvlm_ros.replay.reports.files import explain_write_errors
from axvlm_ros.replay.source import Source
from axvlm_ros.replay.sources import picture_file

VERSION = 1
_LINE_PREFIX = json.dumps({'version': VERSION, 'bag': '/'})[:-2].encode()


def source_name(path: Path) -> str:
    """The same however the path was typed, and another for each part of a bag."""
    whole, part = split_part(path)
    return os.path.realpath(whole) + ('' if part is None else f'#{part}')


class ResultLog:
    """`setup` is a digest of all that shapes an answer besides the frame and the question.

    The file is locked until `close`, or until the process ends in any way.
    """

    def __init__(self, path: Path, model: str, setup: str) -> None:
        self._path = path
        self._run = {'model': model, 'setup': setup}
        self._offsets: dict[tuple[object, ...], int] = {}
        self._video_digest = cache(_file_digest)
        with explain_write_errors(path), ExitStack() as on_error:
            self._file = on_error.enter_context(path.open('ab', buffering=0))
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise BadRequestError(
                    f"Another axvlm replay is writing '{path}'. Wait for it to end, or choose "
                    'another file.'
                ) from error
            self._file.truncate(self._read())
            on_error.pop_all()

    def close(self) -> None:
        self._file.close()

    def find(self, source: Source, binding: CameraBinding, number: int, query: Query) -> int | None:
        """The offset of an earlier run's answer. No frame is decoded for it."""
        if not self._offsets:
            return None
        record = self._identify(source, binding.topic, number)
        return self._offsets.get(_key(record, binding.camera, query.question))

    def answer_at(self, offset: int) -> Answer:
        with explain_write_errors(self._path), self._path.open('rb') as file:
            file.seek(offset)
            return Answer.from_json(json.loads(file.readline()))

    def add(self, source: Source, number: int, frame: BagFrame, answer: Answer) -> None:
        record = self._identify(source, frame.topic, number, frame) | answer.to_json() | self._run
        line = json.dumps(record).encode() + b'\n'
        with explain_write_errors(self._path):
            length = self._file.seek(0, os.SEEK_END)
            try:
                while line:
                    line = line[self._file.write(line) :]
            except OSError:  # A full disk takes part of a line.
                self._file.truncate(length)
                raise
            os.fsync(self._file.fileno())

    def _identify(
        self, source: Source, topic: str, number: int, frame: BagFrame | None = None
    ) -> dict[str, Any]:
        """Only a bag's times tell its frames from those of another file of that name."""
        time_ns = int(source.times(topic)[number])
        record = {
            'version': VERSION,
            'bag': source_name(source.path),
            'topic': topic,
            'time': source.seconds(time_ns),
            'time_ns': time_ns,
        }
        if file := picture_file(source, number):
            frame = frame or source.frame(topic, number)
            content = frame.decoded.data if frame.decoded else frame.cdr
            return record | {'file': file.name, 'sha256': hashlib.sha256(content).hexdigest()}
        if isinstance(source, Media):
            return record | {'sha256': self._video_digest(source.path)}
        return record

    def _read(self) -> int:
        """Index the file, and return the length of its complete lines: a kill may cut the last."""
        length = 0
        with self._path.open('rb') as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b'\n') and _LINE_PREFIX.startswith(line[: len(_LINE_PREFIX)]):
                    break
                if line.strip():
                    key, answer = self._parse(line, number)
                    if _is_final(answer):
                        self._offsets[key] = length
                length += len(line)
        return length

    def _parse(self, line: bytes, number: int) -> tuple[tuple[object, ...], Answer]:
        remedy = 'Choose another file, or delete this one to start again.'
        try:
            record: dict[str, Any] = json.loads(line)
            answer, run = Answer.from_json(record), record['setup']
            hash(key := _key(record, answer.camera, answer.question))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise BadRequestError(
                f'{self._path}:{number} is not a line that axvlm replay wrote. {remedy}'
            ) from error
        if run != self._run['setup']:
            raise BadRequestError(
                f'{self._path}:{number} was answered with other settings or choices '
                f'(model {record.get("model")}), so this run cannot continue it. {remedy}'
            )
        return key, answer


def _is_final(answer: Answer) -> bool:
    """A server may have been fixed, and 0.1.0 took its reasoning or its silence for an answer."""
    if answer.ok:
        return bool(answer.text.strip()) and not has_closer(answer.text)
    return answer.status not in (Status.BAD_REQUEST, Status.MODEL_ERROR)


def _key(record: dict[str, Any], camera: str, question: str) -> tuple[object, ...]:
    """A picture counts by its name, as its time shifts when its folder gains or loses another."""
    frame = record.get('file', record['time_ns'])
    return record['bag'], record['topic'], frame, record.get('sha256'), camera, question


def _file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    try:
        with path.open('rb') as file:
            while block := file.read(2**20):
                digest.update(block)
    except OSError as error:
        raise BadRequestError(f"'{path}' cannot be read: {error.strerror}.") from error
    return digest.hexdigest()
