"""The labelled frames in their groups, and in words what was used and what was not."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from axvlm_ros.dispatch import Settings
from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.search.wording import counted
from axvlm_ros.replay.tuning.frames import Frames, LabelledFrame, read_frames
from axvlm_ros.replay.tuning.groups import GAP, Groups, group_frames
from axvlm_ros.replay.tuning.labels import Labels

MIN_GROUPS = 10
_MAX_NAMED = 3


@dataclass(frozen=True)
class Dataset:
    labels: Labels
    frames: list[LabelledFrame]
    groups: Groups
    facts: dict[str, str]
    """What was used and left out, by a title."""
    warnings: list[str]
    source_warnings: list[str]
    """These are logged already."""


def read_dataset(
    labels: Labels, settings: Settings, cleanup: ExitStack, *, independent: bool = False
) -> Dataset:
    """Refuses labels of one class, before any model is loaded."""
    frames = read_frames(labels, settings, cleanup)
    usable, losses = frames.usable, _losses(frames)
    yes = sum(frame.label for frame in usable)
    questions = ' and '.join(f"'{question}'" for question in labels.questions)
    if not 0 < yes < len(usable):
        refusal = (
            f'For {questions}, the usable frames are {yes:,} yes and {len(usable) - yes:,} no. '
            'Thresholds lie between the two, so label some of each.'
        )
        left_out = [f'Left out: {_left_out(labels)}.'] * bool(labels.left_out)
        raise BadRequestError('\n'.join([refusal, *left_out, *losses]))
    truth = [frame.label for frame in usable]
    if independent:
        groups = Groups(np.array(truth), np.arange(len(truth)))
    else:
        groups = group_frames(truth, [f.thumbnail for f in usable], [f.moments for f in usable])
    repeats = f'{counted(frames.repeats, "label")} of a picture that has one already'
    facts = {
        'Labels': f'{counted(len(labels.checks), "check")} of {questions}',
        'Yes': f'{counted(yes, "frame")} in {counted(groups.count(True), "independent group")}',
        'No': f'{counted(len(usable) - yes, "frame")} in '
        + counted(groups.count(False), 'independent group'),
        'Left out': '; '.join(filter(None, [_left_out(labels), repeats * bool(frames.repeats)])),
    }
    warnings = [*losses, *_doubts(usable, groups)]
    facts = {title: text for title, text in facts.items() if text}
    return Dataset(labels, usable, groups, facts, warnings, list(dict.fromkeys(frames.warnings)))


def _left_out(labels: Labels) -> str:
    most = labels.left_out.most_common()
    reasons = [f'{counted(count, "check")} {why}' for why, count in most[:8]]
    more = sum(count for _, count in most[8:])
    return '; '.join(reasons + [counted(more, 'other check')] * bool(more))


def _losses(frames: Frames) -> list[str]:
    losses = []
    if count := len(frames.unusable):
        losses.append(
            f'Left out {counted(count, "frame")} as missing, blind or undecodable. '
            f'{"The first is " * (count > 1)}{frames.unusable[0]}'
        )
    if count := len(frames.contradictions):
        losses.append(
            f'Left out {counted(count, "frame")} with contradictory labels; correct them. '
            "A span includes its 'to'. " + _some(frames.contradictions, ' ')
        )
    return losses


def _doubts(frames: Sequence[LabelledFrame], groups: Groups) -> list[str]:
    doubts = []
    yes, no = groups.count(True), groups.count(False)
    if min(yes, no) < MIN_GROUPS:
        doubts.append(
            f'Too few labels: {counted(yes, "independent group")} of yes and {no:,} of no, where '
            f'{MIN_GROUPS} of each are the least to go by. Label other scenes.'
        )
        if len(groups) < len(frames):
            doubts[-1] += (
                f' Frames count as one if they show the same scene, lie within {GAP:g} s, or '
                'follow each other in a folder in like colours. If yours are unrelated photos, '
                'give --independent.'
            )
    if kept := [frame.checks[0].kept_by for frame in frames if frame.checks[0].kept_by]:
        doubts.append(
            f'{len(kept):,} of {counted(len(frames), "frame")} were picked by `axvlm record '
            f'{kept[0]:.40}`, so they are no fair sample: a watch that misses does not change. '
            'The figures will not hold on the robot. Record with neither --changes nor --unsure.'
        )
    if count := sum(frame.checks[0].is_unreviewed for frame in frames):
        doubts.append(
            f"The labels of {count:,} of {counted(len(frames), 'frame')} are the model's own "
            'answers, which flatter that model and its wording. Correct them, and delete '
            "'model_said' from those that are right; or give --reviewed-only."
        )
    loose = [frame for frame in frames if all(c.span.min_share < 1 for c in frame.checks)]
    if loose:
        spans = _some(list(dict.fromkeys(frame.checks[0].location for frame in loose)), ', ')
        doubts.append(
            f'A min_share below 1 lets some labels of a span be wrong, but all count as true here: '
            f'{counted(len(loose), "frame")} of {spans}. Narrow such spans to where they hold.'
        )
    if count := sum(bool(frame.planned.roi.width) for frame in frames):
        doubts.append(
            f'{count:,} of {counted(len(frames), "frame")} are cropped to a roi. A watch sees the '
            'whole frame, so these thresholds suit only requests with that roi.'
        )
    return doubts


def _some(texts: Sequence[str], separator: str) -> str:
    more = len(texts) - _MAX_NAMED
    return separator.join(texts[:_MAX_NAMED]) + f' ({more:,} more)' * (more > 0)
