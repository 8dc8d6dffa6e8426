"""What the seeded mutation runs share: ways to damage a file, and a guarded run of many cases.

Cases run in a forked process, so they see what the caller has built and imported. Linux only.
"""

import argparse
import faulthandler
import gc
import multiprocessing
import random
import re
import signal
import sys
import threading
import traceback
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from types import FrameType
from typing import Any

MEMORY_LIMIT = 2 * 10**9
FAULTS = TRACEBACK, HANG, OVERSIZED = 'traceback', 'hang', 'oversized'

_HUGE = {4: (2**31 - 1, 2**31, 3 * 10**9, 2**32 - 1), 8: (3 * 10**9, 2**40, 2**63 - 1, 2**64 - 1)}
_OUT_OF_MEMORY = re.compile(r'bad_alloc|allocate memory|(not enough|out of) memory', re.IGNORECASE)

Case = Callable[[int], tuple[str, str]]
"""Takes a case's number, and gives the name of its outcome and a detail. It catches its own
clear refusals: whatever it raises counts as a traceback."""


@dataclass(frozen=True)
class Mutation:
    """The damaged bytes. Those from `start` to `end` of the sound ones were replaced."""

    kind: str
    start: int
    end: int
    data: bytes = field(repr=False)


def flip_bit(data: bytes, rng: random.Random) -> Mutation:
    at = _place(data, rng)
    return _replace('bit flip', data, at, at + 1, bytes([data[at] ^ 1 << rng.randrange(8)]))


def truncate(data: bytes, rng: random.Random) -> Mutation:
    return _replace('truncation', data, _place(data, rng), len(data), b'')


def huge_length(data: bytes, rng: random.Random) -> Mutation:
    """A little-endian number that could be a length, as it is under the file's, becomes huge."""
    width = rng.choice((4, 8))
    for _ in range(200):
        at = _place(data, rng)
        if data[at] and int.from_bytes(data[at : at + width], 'little') <= len(data):
            break
    huge = rng.choice(_HUGE[width]).to_bytes(width, 'little')[: len(data) - at]
    return _replace('huge length', data, at, at + len(huge), huge)


def splice(data: bytes, rng: random.Random) -> Mutation:
    """A stretch is overwritten by another or by zeros, or one is put in or taken out."""
    at, origin, length = _place(data, rng), _place(data, rng), 1 << rng.randrange(1, 10)
    piece = data[origin : origin + length]
    removed, added = rng.choice(
        ((len(piece), piece), (length, bytes(length)), (0, piece), (length, b''))
    )
    return _replace('splice', data, at, min(at + removed, len(data)), added)


MUTATORS = (flip_bit, flip_bit, truncate, huge_length, splice)


def mutate(
    data: bytes,
    rng: random.Random,
    mutators: Sequence[Callable[[bytes, random.Random], Mutation]] = MUTATORS,
) -> Mutation:
    """One mutation, which does change something."""
    while (mutation := rng.choice(mutators)(data, rng)).data == data:
        pass
    return mutation


def _place(data: bytes, rng: random.Random) -> int:
    """Half are near an end, where headers and indexes are."""
    near = int(len(data) ** rng.random()) - 1
    return rng.choice((rng.randrange(len(data)),) * 2 + (near, len(data) - 1 - near))


def _replace(kind: str, data: bytes, start: int, end: int, piece: bytes) -> Mutation:
    return Mutation(kind, start, end, data[:start] + piece + data[end:])


@dataclass
class Tally:
    results: dict[int, tuple[str, str]]
    """Each case's outcome and detail, by its number."""

    @property
    def counts(self) -> Counter[str]:
        return Counter(outcome for outcome, _ in self.results.values())

    def details(self, *outcomes: str) -> list[str]:
        return [
            f'{n}: {name}: {why}' for n, (name, why) in self.results.items() if name in outcomes
        ]

    def table(self) -> str:
        counts = self.counts
        names = [*sorted(counts.keys() - set(FAULTS)), *FAULTS]
        rows = [f'| {name} | {counts[name]:,} |' for name in names]
        return '\n'.join(
            ['| Outcome | Cases |', '|---|---|', *rows, f'| all | {counts.total():,} |']
        )


def read_options(description: str | None, cases: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument('--cases', type=int, default=cases)
    parser.add_argument('--seed', type=int, default=0)
    parser.add_argument('--show', action='append', default=[], help="list this outcome's cases too")
    return parser.parse_args()


def run_cases(case: Case, numbers: Iterable[int], seconds: float = 10.0) -> Tally:
    """A case hangs if it takes `seconds` of CPU time, or ten times that by the clock."""
    waiting, results = deque(numbers), {}
    gc.collect()  # A fork has none of our threads, and would wait for ever for a dead codec's.
    while waiting:
        for result in _until_fault(case, list(waiting), seconds):
            results[waiting.popleft()] = result
    return Tally(results)


def _until_fault(case: Case, numbers: list[int], seconds: float) -> Iterator[tuple[str, str]]:
    """Memory is watched, not capped: under a cap, the code could swallow the refusal unseen."""
    context = multiprocessing.get_context('fork')
    receiver, sender = context.Pipe(duplex=False)
    ceiling = _memory('self', 'VmSize') + MEMORY_LIMIT
    worker = context.Process(target=_start, args=(case, numbers, seconds, ceiling, sender))
    worker.start()
    sender.close()
    try:
        for _ in numbers:
            while not receiver.poll(0.02):
                if _memory(worker.pid, 'VmRSS') > ceiling:
                    yield OVERSIZED, 'it filled more than the limit'
                    return
            yield (result := receiver.recv())
            if result[0] == OVERSIZED:  # A process's peak cannot be reset.
                return
    except EOFError:
        worker.join()
        is_late = worker.exitcode in (-signal.SIGPROF, -signal.SIGALRM)
        yield HANG if is_late else TRACEBACK, f'the process ended with {worker.exitcode}'
    finally:
        worker.kill()
        worker.join()
        receiver.close()


def _start(*arguments: Any) -> None:
    """In a new thread: PyAV keeps a pool for each, and this one's did not survive the fork."""
    faulthandler.disable()
    for number in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)  # That ends a loop in C too.
    thread = threading.Thread(target=_work, args=arguments)
    thread.start()
    thread.join()


def _work(case: Case, numbers: list[int], seconds: float, ceiling: int, sender: Connection) -> None:
    refused: list[str] = []

    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        """An allocation too large to be granted leaves no peak, only an exception."""
        frame.f_trace_lines = False
        if event == 'exception':
            kind, error, _ = argument
            if issubclass(kind, MemoryError) or _OUT_OF_MEMORY.search(str(error)):
                refused.append(f'{error!r} at {frame.f_code.co_filename}:{frame.f_lineno}')
        return trace

    threading.settrace(trace)
    for number in numbers:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.setitimer(signal.ITIMER_REAL, 10 * seconds)
        sys.settrace(trace)
        try:
            result = case(number)
        except Exception:
            result = TRACEBACK, traceback.format_exc(limit=-4)
        sys.settrace(None)
        if refused or _memory('self', 'VmPeak') > ceiling:
            sender.send((OVERSIZED, refused[0] if refused else 'it reserved more than the limit'))
            return
        sender.send(result)


def _memory(process: int | str | None, name: str) -> int:
    """In bytes; 0 for a process that has ended."""
    with suppress(OSError):
        if line := re.search(rf'{name}:\s*(\d+)', Path(f'/proc/{process}/status').read_text()):
            return int(line[1]) * 1024
    return 0
