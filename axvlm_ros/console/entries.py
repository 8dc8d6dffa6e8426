"""The recent entries, bounded in number and bytes. A page's own request is given its frame here."""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from time import monotonic

from axvlm_ros.console.entry import Entry
from axvlm_ros.dispatch.evidence import Evidence

MAX_ENTRIES, MAX_BYTES = 50, 48_000_000
"""Of the pages' own, and as many of other clients'."""
MAX_WATCH_ENTRIES, MAX_WATCH_BYTES = 8, 16_000_000
"""For each watch, apart from the rest: they would soon push out what people have asked."""
_EVIDENCE_DELAY = 10.0  # The most seconds by which evidence may trail the reply.
_MAX_EARLY = 32


class Entries:
    def __init__(self, on_change: Callable[[Entry], object]) -> None:
        self._on_change = on_change
        self._lists: dict[tuple[str, bool], dict[str, Entry]] = {}  # By watch, and whether ours.
        self._own: list[Entry] = []  # Requests of pages, whose evidence is still to come.
        self._early: deque[Evidence] = deque(maxlen=_MAX_EARLY)

    def __iter__(self) -> Iterator[Entry]:
        return (entry for entries in self._lists.values() for entry in entries.values())

    def get(self, entry_id: str) -> Entry | None:
        return next((entry for entry in self if entry.id == entry_id), None)

    def begin(self, entry: Entry) -> None:
        self._own.append(entry)
        self.update(entry)

    def update(self, entry: Entry) -> None:
        entries = self._lists.setdefault((entry.watch, entry.route == 'console'), {})
        entries[entry.id] = entry
        limits = (MAX_WATCH_ENTRIES, MAX_WATCH_BYTES) if entry.watch else (MAX_ENTRIES, MAX_BYTES)
        for old in [each for each in entries.values() if not each.pending and each is not entry]:
            if len(entries) > limits[0] or sum(each.size for each in entries.values()) > limits[1]:
                del entries[old.id]
        self._on_change(entry)

    def finish(self, entry: Entry) -> None:
        entry.pending, entry.seconds = False, monotonic() - entry.time
        self.update(entry)
        for _ in range(len(self._early)):
            self.add_evidence(self._early.popleft())

    def add_evidence(self, evidence: Evidence) -> None:
        """It names no request, and may come before the reply or after it."""
        self._own = [entry for entry in self._own if _expects_evidence(entry)]
        alike = [entry for entry in self._own if _may_be_about(evidence, entry)]
        if entry := next((each for each in alike if _is_about(evidence, each)), None):
            entry.attach(evidence)
            self.update(entry)
        elif any(entry.pending for entry in alike):
            self._early.append(evidence)
        else:
            self.update(Entry.of(evidence))

    def keep_watches(self, names: Collection[str]) -> None:
        self._lists = {key: each for key, each in self._lists.items() if key[0] in ('', *names)}


def _expects_evidence(entry: Entry) -> bool:
    waited = 0.0 if entry.seconds is None else monotonic() - entry.time - entry.seconds
    return not entry.evidence and waited < _EVIDENCE_DELAY


def _may_be_about(evidence: Evidence, entry: Entry) -> bool:
    route = 'find' if entry.kind == 'find' else 'ask_stream'
    return (evidence.route, evidence.answer.question) == (route, entry.answer.question)


def _is_about(evidence: Evidence, entry: Entry) -> bool:
    """An answer's timings make it unique. Two finds that are alike may swap their frames."""
    if entry.pending:
        return False
    if entry.kind != 'find':
        return evidence.answer == entry.answer
    found = (evidence.answer.camera, evidence.answer.text, [s.score for s in evidence.sightings])
    return found == (entry.answer.camera, entry.answer.text, [s['score'] for s in entry.sightings])
