"""A case as lines of a spec: a comment for the person who reviews it, and its checks."""

from dataclasses import astuple, dataclass
from datetime import datetime

from axvlm_ros.dispatch.evidence import Evidence
from axvlm_ros.replay.cases.checks import Keys, is_find
from axvlm_ros.replay.cases.yaml_text import flow, one_line, quoted

HEADER = """\
# A robot's answers, each with the frame that it was about. `axvlm test` runs this file.
#
# A check with `model_said` expects what the model itself said, which may be wrong.
# Look at its picture, and then:
#   if the answer is wrong, correct `expect`, `contains` or `equals`;
#   if it is right, delete the `model_said` line.
# From then on, a decision must also reach the node's `min_confidence`, or its own thresholds.
# Your edits and comments are kept when more cases are added.
version: 1
checks:
"""

_LONGEST_SUMMARY = 400
_MAX_PIXELS = 10**9 - 1  # A request may say "to the edge" with more digits than a spec takes.


def summary(evidence: Evidence) -> str:
    """Who asked what through which camera, and the answer, on one line."""
    answer = evidence.answer
    asker = ', '.join(filter(None, (_asker(evidence), answer.camera)))
    asked = '' if evidence.route == 'find' else f'{quoted(_cut(answer.question))} -> '
    return one_line(f'{asker}: {asked}{answer_words(evidence)}')


def answer_words(evidence: Evidence) -> str:
    answer = evidence.answer
    if evidence.locate:
        return f'{len(answer.regions)} found'
    if is_find(evidence):
        scores = (f'{quoted(each.label)} {each.score:.3f}' for each in evidence.sightings)
        return _cut(', '.join(scores)) or 'none found'
    pairs = sorted(zip(answer.probabilities, answer.choices, strict=False), reverse=True)
    said = ', '.join(f'{choice.strip()} {probability:.3f}' for probability, choice in pairs)
    turn = f' (turned the watch to {evidence.decision})'
    marks = ' (unsure)' * evidence.unsure + turn * evidence.watch_changed
    return (_cut(said) or quoted(_cut(answer.text))) + marks


def _asker(evidence: Evidence) -> str:
    return f'{evidence.route} {evidence.watch}'.strip()


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_SUMMARY else f'{text[:_LONGEST_SUMMARY]}...'


@dataclass(frozen=True)
class Entry:
    evidence: Evidence
    checks: list[Keys]
    recorded_at: float
    why_not: str = ''
    """Why its checks are commented out."""

    def lines(self, picture: str, params: str) -> list[str]:
        """Not indented. `params` names its parameter file, if that is not the folder's first."""
        evidence, scene = self.evidence, self.evidence.scene
        assert scene
        when = datetime.fromtimestamp(self.recorded_at).astimezone()
        asker = _asker(evidence)
        camera = evidence.answer.camera and f'camera {evidence.answer.camera}'
        about = ', '.join(filter(None, (f'{when:%Y-%m-%d %H:%M:%S %z}', asker, camera, params)))
        is_text = not (evidence.answer.choices or is_find(evidence))
        is_in_check = is_text and 'model_said' in self.checks[0]
        lines = [one_line(f'# {about}' if is_in_check else f'# {about}: {answer_words(evidence)}')]
        if self.why_not:
            lines.append(one_line(f'# Not a check. {self.why_not}'))
        frame = {'rotate': str(scene.rotate)}
        if scene.roi.width:
            frame['roi'] = flow([min(pixels, _MAX_PIXELS) for pixels in astuple(scene.roi)])
        for check in self.checks:
            keys = {'source': picture, **check, **frame, 'recorded_at': f'{self.recorded_at:.3f}'}
            for number, (key, value) in enumerate(keys.items()):
                lines.append(f'{"# " * bool(self.why_not)}{" " if number else "-"} {key}: {value}')
        return lines
