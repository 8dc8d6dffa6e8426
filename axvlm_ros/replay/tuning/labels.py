"""Which checks of the specs are the truth. Checks that ask different things are never mixed."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from axvlm_ros.dispatch import Settings
from axvlm_ros.errors import BadRequestError, did_you_mean
from axvlm_ros.replay.expectations import ExpectedChoice, ExpectedState, ExpectedThings
from axvlm_ros.replay.search.wording import counted
from axvlm_ros.replay.spec import Check, Spec

_MAX_LISTED = 10


@dataclass(frozen=True)
class Labels:
    specs: list[Spec]
    """With only the checks that count."""
    questions: list[str]
    """The wordings of those checks."""
    watch: str
    """The watch of the parameters that they are about; '' if there is none."""
    left_out: Counter[str]
    """How many checks do not count, by the reason."""

    @property
    def checks(self) -> list[Check]:
        return [check for spec in self.specs for check in spec.checks]


def label_of(check: Check) -> bool | None:
    """None unless the check expects yes or no to a question."""
    expected = check.expectation
    if isinstance(expected, ExpectedState):
        return {'yes': True, 'no': False}.get(expected.state)
    if isinstance(expected, ExpectedChoice) and check.query.yes_no:
        return expected.choice == 'yes'
    return None


def select_labels(
    specs: Sequence[Spec],
    settings: Settings,
    names: Sequence[str] = (),
    wordings: Sequence[str] = (),
    *,
    reviewed_only: bool = False,
) -> Labels:
    """The checks of the questions or watches in `names`.

    With no names, those of the specs' only question, or of the only one among `wordings`.
    """
    checks = [check for spec in specs for check in spec.checks]
    labelled = [check for check in checks if label_of(check) is not None]
    if not labelled:
        raise BadRequestError(
            f'The specs have {counted(len(checks), "check")}, but none that expects yes or no to '
            "a question or of a watch. Add some with 'question' and 'expect'."
        )
    names = names or [_only_question(labelled, wordings)]
    for name in names:
        if not any(_is_named(check, name, settings) for check in labelled):
            known = [*(check.query.question for check in labelled), *settings.watches]
            hint = did_you_mean(name, set(known) - {name})
            raise BadRequestError(
                f"No check expects yes or no of '{name[:80]}'.{hint} Choose from:\n"
                + _listed(labelled)
            )

    def why_left_out(check: Check) -> str:
        if label_of(check) is None:
            return _kind(check)
        if not any(_is_named(check, name, settings) for name in names):
            watch = _watch_of(check)
            return f"of the watch '{watch}'" if watch else f"of '{check.query.question}'"
        return 'that nobody has reviewed' if reviewed_only and check.is_unreviewed else ''

    kept = [replace(s, checks=tuple(c for c in s.checks if not why_left_out(c))) for s in specs]
    used = [check for spec in kept for check in spec.checks]
    if not used:
        raise BadRequestError(
            "Every label is still the model's own answer. Correct some, and delete 'model_said' "
            'from those that are right; or leave out --reviewed-only.'
        )
    questions = _by_question(used)
    watches = [
        *(name for name in names if name in settings.watches),
        *filter(None, map(_watch_of, used)),
        *(name for name, watch in settings.watch.items() if _key(watch.question) in questions),
    ]
    return Labels(
        kept,
        [same[0].query.question for same in questions.values()],
        next(iter(watches), ''),
        Counter(filter(None, map(why_left_out, checks))),
    )


def _only_question(labelled: Sequence[Check], wordings: Sequence[str]) -> str:
    questions = _by_question(labelled)
    meant = questions.keys() & set(map(_key, wordings)) or questions.keys()
    if len(meant) > 1:
        raise BadRequestError(
            f'The specs label {len(questions)} different questions, and the answer to one is not '
            'the truth about another. Choose one. If several mean the same, give each, and their '
            f'labels are pooled.\n{_listed(labelled)}'
        )
    return questions[next(iter(meant))][0].query.question


def _is_named(check: Check, name: str, settings: Settings) -> bool:
    """A watch's name takes in the plain checks of its question, as `axvlm record` writes them."""
    if name in settings.watches:
        if _watch_of(check):
            return _watch_of(check) == name
        name = settings.watch[name].question
    return _key(check.query.question) == _key(name)


def _listed(labelled: Sequence[Check]) -> str:
    lines = []
    for same in sorted(_by_question(labelled).values(), key=len, reverse=True):
        yes = sum(bool(label_of(check)) for check in same)
        flag = f'--labels {shlex.quote(same[0].query.question)}'
        lines.append(f'  {flag}  # checks: {yes:,} yes, {len(same) - yes:,} no')
    more = len(lines) - _MAX_LISTED
    return '\n'.join(lines[:_MAX_LISTED] + [f'  and {more:,} more'] * (more > 0))


def _by_question(checks: Sequence[Check]) -> dict[str, list[Check]]:
    questions: dict[str, list[Check]] = {}
    for check in checks:
        questions.setdefault(_key(check.query.question), []).append(check)
    return questions


def _key(question: str) -> str:
    """Case, spacing and the question mark do not change what is true."""
    return ' '.join(question.casefold().split()).rstrip('?？ ')


def _watch_of(check: Check) -> str:
    return check.expectation.watch if isinstance(check.expectation, ExpectedState) else ''


def _kind(check: Check) -> str:
    kinds: dict[type, str] = {
        ExpectedChoice: 'with choices',
        ExpectedThings: 'with find',
        ExpectedState: 'expecting unknown',
    }
    return kinds.get(type(check.expectation), 'of text or JSON')
