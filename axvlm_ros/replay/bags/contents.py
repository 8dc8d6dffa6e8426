"""Opens every file of a bag, and scans them as one recording."""

from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path

from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.bags import files
from axvlm_ros.replay.bags.chunked import ChunkedStorage
from axvlm_ros.replay.bags.clocks import Clock
from axvlm_ros.replay.bags.copies import Copies
from axvlm_ros.replay.bags.mcap_parser import McapParser
from axvlm_ros.replay.bags.parts import find_parts
from axvlm_ros.replay.bags.ros1_parser import Ros1Parser
from axvlm_ros.replay.bags.splits import numbered
from axvlm_ros.replay.bags.sqlite import SqliteStorage
from axvlm_ros.replay.bags.storage import CUT, DAMAGED, Index, Storage


class Contents:
    """`storages` and `indexes` go by a file's number. One that cannot be opened has no storage."""

    def __init__(self, path: Path, wanted: Collection[str], cleanup: ExitStack) -> None:
        self.files = files.storage_files(path)
        self.storages: dict[int, Storage] = {}
        self._faults: dict[int, str] = {}
        copies = Copies(cleanup)
        for number, file in enumerate(self.files):
            try:
                self.storages[number] = _open(file, copies, wanted)
                cleanup.callback(self.storages[number].close)
            except EOFError:
                self._faults[number] = CUT
            except ValueError as error:
                self._faults[number] = f'{DAMAGED} ({error})'
        self._scan()
        if any(index.needs_rescan for index in self.indexes):
            self._scan()
        self.parts = find_parts(self.runs)
        if not self.parts:
            faults = (f"'{i.path.name}' {why}" for i in self.indexes for why in i.losses.values())
            raise BadRequestError(
                f"'{path}' holds no whole message: {next(faults, 'it is empty')}. "
                'Record or copy it again.'
            )

    def _scan(self) -> None:
        clock, split = Clock(), list((numbered(self.files) or {}).values())
        self.indexes = [Index(file, number, clock) for number, file in enumerate(self.files)]
        for number, index in enumerate(self.indexes):
            if split and number and (missing := split[number - 1] + 1) < split[number]:
                index.lose(f'follows a missing file, number {missing}, which began')
            if storage := self.storages.get(number):
                storage.scan(index)
            else:
                index.lose(self._faults[number])
        clock.settle()
        self.runs = clock.runs


def _open(file: Path, copies: Copies, wanted: Collection[str]) -> Storage:
    plain = copies.unpacked(file) if files.magic_of(file) == files.ZSTD else file
    match files.magic_of(plain):
        case files.MCAP:
            return ChunkedStorage(plain, McapParser(), wanted)
        case files.ROS1:
            return ChunkedStorage(plain, Ros1Parser(), wanted)
        case files.SQLITE:
            return SqliteStorage(plain, copies.new_path, wanted)
    if plain.stat().st_size < len(files.SQLITE):
        raise EOFError
    raise ValueError('it does not start as an MCAP, sqlite3 or ROS 1 file')
