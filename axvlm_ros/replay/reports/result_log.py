"""The JSONL file of a replay: one answer a line, synced to disk, so that a run can resume."""

import json
import os
from pathlib import Path
from typing import Any

from axvlm_ros.engine import Answer
from axvlm_ros.errors import BadRequestError, Status
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.executors import FrameTask
from axvlm_ros.replay.reports.files import explain_write_errors

VERSION = 1
_LINE_PREFIX = json.dumps({'version': VERSION, 'bag': '/'})[:-2].encode()
_Key = tuple[str, str, int, str, str]  # bag, topic, time_ns, camera, question


class ResultLog:
    """`setup` is a digest of all that shapes an answer besides the frame and the question."""

    def __init__(self, path: Path, model: str, setup: str) -> None:
        self._path = path
        self._run = {'model': model, 'setup': setup}
        self._offsets: dict[_Key, int] = {}
        with explain_write_errors(path):
            path.touch()
            os.truncate(path, self._read())

    def find(self, bag: Path, task: FrameTask) -> Answer | None:
        """An earlier run's answer. A refusal doesn't count: the server may have been fixed."""
        frame, asked = task.frame, (task.binding.camera, task.queries[0].question)
        offset = self._offsets.get((str(bag.resolve()), frame.topic, frame.time_ns, *asked))
        if offset is None:
            return None
        with self._path.open('rb') as file:
            file.seek(offset)
            answer = Answer.from_json(json.loads(file.readline()))
        return None if answer.status is Status.BAD_REQUEST else answer

    def add(self, bag: Path, frame: BagFrame, answer: Answer) -> None:
        record = {
            'version': VERSION,
            'bag': str(bag.resolve()),
            'topic': frame.topic,
            'time': frame.seconds,
            'time_ns': frame.time_ns,
        }
        with explain_write_errors(self._path), self._path.open('ab') as file:
            file.write(json.dumps(record | answer.to_json() | self._run).encode() + b'\n')
            file.flush()
            os.fsync(file.fileno())

    def _read(self) -> int:
        """Index the file, and return the length of its complete lines: a kill may cut the last."""
        length = 0
        with self._path.open('rb') as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b'\n') and _LINE_PREFIX.startswith(line[: len(_LINE_PREFIX)]):
                    break
                if line.strip():
                    self._offsets[self._key(line, number)] = length
                length += len(line)
        return length

    def _key(self, line: bytes, number: int) -> _Key:
        remedy = 'Choose another file, or delete this one to start again.'
        try:
            record: dict[str, Any] = json.loads(line)
            answer, run = Answer.from_json(record), record['setup']
            key = (
                record['bag'],
                record['topic'],
                record['time_ns'],
                answer.camera,
                answer.question,
            )
        except (ValueError, KeyError, TypeError) as error:
            raise BadRequestError(
                f'{self._path}:{number} is not a line that axvlm replay wrote. {remedy}'
            ) from error
        if run != self._run['setup']:
            raise BadRequestError(
                f'{self._path}:{number} was answered with other settings '
                f'(model {record.get("model")}), so this run cannot continue it. {remedy}'
            )
        return key
