"""Which of a node's answers `axvlm record` keeps, and its account of the rest."""

import logging
from collections import Counter
from dataclasses import dataclass, field

from axvlm_ros.dispatch import Settings
from axvlm_ros.dispatch.evidence import Evidence
from axvlm_ros.replay.cases.checks import why_unrepeatable, why_unsavable
from axvlm_ros.replay.cases.entries import summary
from axvlm_ros.replay.cases.folder import PARAMS, CaseFolder, Saved
from axvlm_ros.replay.cases.spec_file import CannotAddError
from axvlm_ros.replay.search.wording import counted

logger = logging.getLogger(__name__)


@dataclass
class Recorder:
    """With `unsure` or `changes`, it keeps only answers that are one of those."""

    folder: CaseFolder
    unsure: bool = False
    changes: bool = False

    cases: int = 0
    notes: int = 0
    passed_over: int = 0
    refused: int = 0
    """While the spec could not be added to, as in the middle of an edit."""
    missed: int = 0
    failures: Counter[str] = field(default_factory=Counter)
    """By status."""
    last: Saved | None = None
    _command: str = ''
    _refusal: str = ''

    def add(self, evidence: Evidence, settings: Settings) -> str:
        """A line about what was kept, or ''. It raises if the folder or the disk is full."""
        if not evidence.scene:
            self._count_failure(evidence)
            return ''
        is_wanted = (self.unsure and evidence.unsure) or (self.changes and evidence.watch_changed)
        if (self.unsure or self.changes) and not is_wanted:
            self.passed_over += 1
            return ''
        why = why_unsavable(evidence) or why_unrepeatable(evidence, settings)
        try:
            if why:
                saved = self.folder.note(evidence, settings, why)
            else:
                filters = ['--unsure'] * self.unsure + ['--changes'] * self.changes
                saved = self.folder.save(evidence, settings, kept_by=' '.join(filters))
        except CannotAddError as error:
            if str(error) != self._refusal:
                logger.warning('%s Until then, answers are not saved.', error)
            self.refused, self._refusal = self.refused + 1, str(error)
            return ''
        if saved.params.name != (self.last.params.name if self.last else PARAMS):
            logger.warning(
                "The node's model or settings are now those of '%s'. The folder's other cases "
                'may fail with them.',
                saved.params,
            )
        self.last, self._refusal = saved, ''
        self._command = self._command if why else saved.command
        self.cases, self.notes = self.cases + (not why), self.notes + bool(why)
        line = f'{saved.picture.relative_to(self.folder.path)} {summary(evidence)}'
        return f'{line}. Not a check: {why}' if why else line

    def miss(self, count: int) -> None:
        if count:
            self.missed += count
            logger.warning(
                'Missed %s, as they came faster than they could be sent or saved.',
                counted(count, 'answer'),
            )

    def report(self) -> list[str]:
        statuses = ', '.join(f'{count} {status}' for status, count in self.failures.most_common())
        rest = (
            (self.notes, 'Kept as comments, since a spec cannot ask them again'),
            (self.passed_over, 'Passed over for --unsure or --changes'),
            (self.failures.total(), f'Failed, with no frame to keep ({statuses})'),
            (self.refused, 'Lost while the spec could not be added to'),
            (self.missed, 'Missed'),
        )
        lines = [f"Saved {counted(self.cases, 'case')} in '{self.folder.spec}'."]
        lines += [f'{text}: {count:,}.' for count, text in rest if count]
        if self._command:
            lines += ['Correct or confirm the cases there, and run:', f'  {self._command}']
        return lines

    def _count_failure(self, evidence: Evidence) -> None:
        status = evidence.answer.status.name
        if status not in self.failures:
            logger.warning('%s is counted, and not saved. %s', status, evidence.answer.error)
        self.failures[status] += 1
