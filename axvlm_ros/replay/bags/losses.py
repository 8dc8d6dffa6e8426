"""What a damaged bag has lost, and which times therefore have no frame that can be trusted."""

import math

from axvlm_ros.errors import NoFrameError
from axvlm_ros.replay.bags.contents import Contents
from axvlm_ros.replay.bags.parts import Part

_MAX_WARNINGS = 10


class Losses:
    """Those of the whole bag or of one `part`, in seconds from `start_ns`."""

    def __init__(self, contents: Contents, part: Part | None, start_ns: int) -> None:
        self._contents = contents
        self._start_ns = start_ns
        self.causes: dict[float, str] = {}
        """Why data is missing, keyed by the time of the last message before the gap."""
        warnings = []
        for index in contents.indexes:
            for (run, time), fault in index.losses.items():
                after = -math.inf if time is None else (time - start_ns) / 1e9
                place = "the recording's start" if time is None else f'{after:.3f} s'
                if part is None or _is_in(part, contents.parts[0], run, time):
                    cause = self.causes[after] = f"'{index.path}' {fault} at {place}"
                else:
                    cause = f"'{index.path}' {fault} in another part, or between two"
                warnings.append(f'{cause}. Only what is whole is read.')
            if index.doubt:
                warnings.append(f"'{index.path}' is damaged at an unknown place: {index.doubt}.")
        self.warnings = warnings[:_MAX_WARNINGS]
        if more := len(warnings) - len(self.warnings):
            self.warnings.append(f'The bag is damaged or cut in {more:,} more places.')

    def check(self, asked: float, found: float) -> None:
        """Raise if a known loss between a time and its frame may have held the node's frame."""
        if cause := self.causes.get(-math.inf):
            raise NoFrameError(
                f'{cause}, which times count from. Copy the bag again, or name one of its whole '
                'files; `axvlm replay` still describes what is left.'
            )
        for after, cause in self.causes.items():
            if min(asked, found) <= after < max(asked, found):
                raise NoFrameError(
                    f'{cause}, so what the camera showed at {asked:g} s is lost. '
                    'Choose another time.'
                )

    def check_indexes(self, asked: float, found_ns: int) -> None:
        """Raise if a wrong index may hide a frame between a time and the one that was found."""
        start, end = sorted((self._start_ns + round(min(asked, 4e9) * 1e9), found_ns))
        for number, storage in self._contents.storages.items():
            index = self._contents.indexes[number]
            if index.start is None or index.end is None:
                continue
            is_near = index.start <= end and start <= index.end
            if index.doubt and (is_near or index.start == self._start_ns):
                why = index.doubt
            elif is_near and not storage.is_index_true(start, end):
                why = 'its index does not match its messages there'
            else:
                continue
            raise NoFrameError(
                f"'{index.path}' is damaged ({why}), so the frame at {asked:g} s is not known. "
                'Copy the bag again; `axvlm replay` still describes what is whole.'
            )


def _is_in(part: Part, first: Part, run: int, time: int | None) -> bool:
    return part is first if time is None else run == part.run and part.start <= time <= part.end
