"""The JSONL file of a replay: an answer a line, on disk at once, so that a run can resume."""

import json
import os
from pathlib import Path
from typing import Any

from axvlm_ros.engine import Answer
from axvlm_ros.errors import BadRequestError, Status
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.looks import Look
from axvlm_ros.replay.reports.files import clear_write_errors

VERSION = 1
_OPENING = json.dumps({'version': VERSION, 'bag': '/'})[:-2].encode()
_Key = tuple[str, str, int, str, str]  # bag, topic, time_ns, camera, question


class Journal:
    """`setup` is a digest of all that shapes an answer besides the frame and the question."""

    def __init__(self, path: Path, model: str, setup: str) -> None:
        self._path = path
        self._run = {'model': model, 'setup': setup}
        self._offsets: dict[_Key, int] = {}
        with clear_write_errors(path):
            path.touch()
            os.truncate(path, self._read())

    def recall(self, bag: Path, look: Look) -> Answer | None:
        """What an earlier run wrote, unless the model refused: a server may have been mended."""
        frame, asked = look.frame, (look.view.camera, look.queries[0].question)
        offset = self._offsets.get((str(bag.resolve()), frame.topic, frame.time_ns, *asked))
        if offset is None:
            return None
        with self._path.open('rb') as file:
            file.seek(offset)
            answer = Answer.from_json(json.loads(file.readline()))
        return None if answer.status is Status.BAD_REQUEST else answer

    def add(self, bag: Path, frame: BagFrame, answer: Answer) -> None:
        row = {
            'version': VERSION,
            'bag': str(bag.resolve()),
            'topic': frame.topic,
            'time': frame.seconds,
            'time_ns': frame.time_ns,
        }
        with clear_write_errors(self._path), self._path.open('ab') as file:
            file.write(json.dumps(row | answer.to_json() | self._run).encode() + b'\n')
            file.flush()
            os.fsync(file.fileno())

    def _read(self) -> int:
        """Note what is there; the length of the whole lines, as a kill may have torn the last."""
        length = 0
        with self._path.open('rb') as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b'\n') and _OPENING.startswith(line[: len(_OPENING)]):
                    break
                if line.strip():
                    self._offsets[self._key(line, number)] = length
                length += len(line)
        return length

    def _key(self, line: bytes, number: int) -> _Key:
        remedy = 'Choose another file, or delete this one to start again.'
        try:
            row: dict[str, Any] = json.loads(line)
            answer, run = Answer.from_json(row), row['setup']
            key = (row['bag'], row['topic'], row['time_ns'], answer.camera, answer.question)
        except (ValueError, KeyError, TypeError) as error:
            raise BadRequestError(
                f'{self._path}:{number} is not a line that axvlm replay wrote. {remedy}'
            ) from error
        if run != self._run['setup']:
            raise BadRequestError(
                f'{self._path}:{number} was answered with other settings '
                f'(model {row.get("model")}), so this run cannot continue it. {remedy}'
            )
        return key
