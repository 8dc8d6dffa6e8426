"""How recorders name the files of a split recording."""

import re
from collections.abc import Sequence
from pathlib import Path

_DATE = r'\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d'
_NUMBER = r'(?P<number>[0-9]{1,18})'
_SUFFIXES = r'(?:\.\w+)*'
_NAMINGS = (
    # Newer rosbag2: 0_drive_2026_03_01-10_00_00.mcap, with the time at which each file began.
    re.compile(rf'{_NUMBER}_(?P<name>.*?)_?{_DATE}{_SUFFIXES}'),
    # Older rosbag2: drive_0.db3. rosbag: drive_0.bag, or drive_2026-03-01-10-00-00_0.bag.
    re.compile(rf'(?!.*{_DATE}{_SUFFIXES}$)(?P<name>.*?)(?:[\d-]{{19}})?_{_NUMBER}{_SUFFIXES}'),
)


def numbered(files: Sequence[Path]) -> dict[Path, int] | None:
    """Each file's number, if their names are those of one recording."""
    for naming in _NAMINGS:
        matches = {file: match for file in files if (match := naming.fullmatch(file.name))}
        numbers = {file: int(match['number']) for file, match in matches.items()}
        names = {match['name'] for match in matches.values()}
        if len(names) == 1 and len(set(numbers.values())) == len(files):
            return numbers
    return None


def siblings(files: Sequence[Path], others: Sequence[Path]) -> list[Path]:
    """Those of `others` that are named as further files of the same recording."""
    taken = set((numbered(files) or {}).values())
    suffixes = {file.suffix for file in files}
    return [
        other
        for other in others
        if taken
        and other.suffix in suffixes
        and (pair := numbered([files[0], other]))
        and pair[other] not in taken
    ]
