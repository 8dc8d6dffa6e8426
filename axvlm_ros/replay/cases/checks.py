"""An answer, and what a person says is right -> the keys of the checks that ask it again."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from axvlm_ros.dispatch import Settings
from axvlm_ros.dispatch.evidence import Evidence
from axvlm_ros.engine.finder import check_things
from axvlm_ros.engine.request import MAX_QUESTION_LENGTH, check_text
from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.cases.equals import equals_value
from axvlm_ros.replay.cases.yaml_text import flow, quoted
from axvlm_ros.replay.expectations import ExpectedText, state_name
from axvlm_ros.replay.model_said import NO_TEXT, found_words
from axvlm_ros.replay.question_spec import THRESHOLD_KEYS, choice_named

Keys = dict[str, str]
"""Of one check, with their values as YAML."""

_TRUTH_KEYS = {
    'a decision': ('expect',),
    'free text': ('contains', 'not_contains'),
    'JSON': ('equals', 'contains', 'not_contains'),
    'a find': ('things',),
}
_MAX_ITEMS = 64


@dataclass(frozen=True)
class Truth:
    """What a person says is right. Where it says nothing, the model's answer stays unreviewed."""

    expect: str = ''
    """For yes/no and choices."""
    contains: Sequence[str] = ()
    not_contains: Sequence[str] = ()
    equals: str = ''
    """JSON text, for a schema."""
    things: Mapping[str, bool] = field(default_factory=dict)
    """Whether each is there, for a find or a locate."""
    name: str = ''

    @property
    def given(self) -> list[str]:
        return [key for key, value in vars(self).items() if value and key != 'name']


def why_unsavable(evidence: Evidence) -> str:
    """Why a spec cannot ask it again; '' if one can."""
    if not evidence.answer.ok:
        return f'The request failed with {evidence.answer.status.name}, so there is no answer.'
    if not evidence.scene:
        return 'The answer came with no frame.'
    if evidence.frame_count > 1:
        return 'The model saw several frames, and a check shows it one.'
    if evidence.earlier_turns:
        return 'It is a later turn of a conversation, and a check asks one question.'
    if is_find(evidence):
        if not (things := things_found(evidence)):
            return 'The find named no things and found none, so there is nothing to expect.'
        try:
            check_things(list(things))
        except BadRequestError as error:
            return f'A check cannot look for that: {error}'
    return ''


def why_unrepeatable(evidence: Evidence, settings: Settings) -> str:
    """Why the same model might fail a check of its own answer; '' if it will pass."""
    answer = evidence.answer
    if is_find(evidence):
        has_own_boxes = evidence.locate and answer.usage.generated_tokens
        if has_own_boxes and not re.search('qwen3.?vl|internvl', settings.model, re.IGNORECASE):
            return 'The model drew these boxes itself, and a check may ask the finder instead.'
    elif answer.choices:
        if not (answer.probabilities or answer.choice):
            return 'The server made no choice, and gave no probabilities.'
    elif settings.temperature and settings.top_k != 1 and settings.seed < 0:
        return 'The text was sampled with a temperature above 0 and no seed, so it will not recur.'
    return ''


def is_find(evidence: Evidence) -> bool:
    """A locate is checked as one."""
    return evidence.route == 'find' or evidence.locate


def things_found(evidence: Evidence) -> dict[str, bool]:
    """Each thing that was looked for, and whether it was found."""
    if evidence.locate:
        return {evidence.answer.question.strip(): bool(evidence.answer.regions)}
    found = {sighting.label.strip(): True for sighting in evidence.sightings}
    return {thing.strip(): False for thing in evidence.things} | found


def question_keys(evidence: Evidence, settings: Settings) -> Keys:
    answer = evidence.answer
    keys = {'question': quoted(answer.question.strip())}
    if answer.choices:
        choices = [choice.strip() for choice in answer.choices]
        return keys if evidence.yes_no else keys | {'choices': flow(choices)}
    if evidence.json_schema:
        keys['json_schema'] = quoted(evidence.json_schema.lstrip('\ufeff').strip())
    return keys | {'max_tokens': str(min(evidence.max_tokens or settings.max_tokens, 10**6))}


def checks_of(evidence: Evidence, settings: Settings, truth: Truth) -> list[Keys]:
    """What they ask and expect. Only a find may need more than one."""
    if why := why_unsavable(evidence):
        raise BadRequestError(f'This cannot be saved as a test. {why}')
    if not truth.given and (why := why_unrepeatable(evidence, settings)):
        raise BadRequestError(f'{why} Say what the right answer is.')
    _check_truth(truth, evidence)
    named = {'name': quoted(truth.name.strip())} if truth.name.strip() else {}
    if is_find(evidence):
        return [named | keys for keys in _find_checks(evidence, truth)]
    expect = _decision_keys if evidence.answer.choices else _text_keys
    return [named | question_keys(evidence, settings) | expect(evidence, truth)]


def _check_truth(truth: Truth, evidence: Evidence) -> None:
    kind = 'a decision' if evidence.answer.choices else 'free text'
    kind = 'a find' if is_find(evidence) else 'JSON' if evidence.json_schema else kind
    for key in truth.given:
        if key not in _TRUTH_KEYS[kind]:
            allowed = ' or '.join(_TRUTH_KEYS[kind])
            raise BadRequestError(
                f"This answer is {kind}, so '{key}' does not fit. Give {allowed}."
            )
    if truth.name.strip():
        check_text("The test's name", truth.name, MAX_QUESTION_LENGTH)
    for phrases in (truth.contains, truth.not_contains):
        if isinstance(phrases, str) or len(phrases) > _MAX_ITEMS:
            raise BadRequestError(f'Give the words as a list of at most {_MAX_ITEMS}.')
        for phrase in phrases:
            check_text('A word of the right answer', phrase, MAX_QUESTION_LENGTH)
    forbidden = ExpectedText(not_contains=tuple(truth.not_contains))
    for phrase in truth.contains:
        if any(each.casefold() in phrase.casefold() for each in forbidden.not_contains):
            raise BadRequestError(
                f'No answer can have {phrase[:80]!r} and also be {forbidden!s:.200}. Remove one.'
            )


def _decision_keys(evidence: Evidence, truth: Truth) -> Keys:
    spell = str if evidence.yes_no else quoted
    thresholds = {key: repr(getattr(evidence, key)) for key in THRESHOLD_KEYS}
    thresholds = thresholds if evidence.has_thresholds else {}
    if not truth.expect:
        return dict.fromkeys(('expect', 'model_said'), spell(evidence.decision)) | thresholds
    choices = [choice.strip() for choice in evidence.answer.choices]
    if not (choice := choice_named(truth.expect.strip(), choices)):
        raise BadRequestError(
            f'The right answer is given as {truth.expect[:80]!r}; it must be one of '
            f'{", ".join(choices)}.'
        )
    return {'expect': spell(choice)} | thresholds


def _text_keys(evidence: Evidence, truth: Truth) -> Keys:
    if truth.given:
        keys = {'equals': equals_value(truth.equals, evidence.json_schema)} if truth.equals else {}
        phrases = {'contains': truth.contains, 'not_contains': truth.not_contains}
        return keys | {key: flow(list(each)) for key, each in phrases.items() if each}
    said = evidence.answer.text.strip()
    keys = {'contains': quoted(said)} if said else {'matches': quoted(NO_TEXT)}
    if evidence.json_schema:
        with suppress(BadRequestError):  # Its text says as much.
            keys = {'equals': equals_value(said, evidence.json_schema)}
    return keys | {'model_said': quoted(said)}


def _find_checks(evidence: Evidence, truth: Truth) -> list[Keys]:
    check_things(list(truth.things))
    if not all(isinstance(is_there, bool) for is_there in truth.things.values()):
        raise BadRequestError('Say of each thing whether it is there, as true or false.')
    told = {thing.strip(): is_there for thing, is_there in truth.things.items()}
    said = {
        thing: is_found for thing, is_found in things_found(evidence).items() if thing not in told
    }
    checks = []
    for states in (told, said):
        for is_there in (True, False):
            if things := tuple(thing for thing in states if states[thing] == is_there):
                keys = {'find': flow(things), 'min_score': f'{evidence.min_score:.6g}'}
                keys['expect'] = state_name(is_there)
                if states is said:
                    keys['model_said'] = quoted(found_words(things, is_there))
                checks.append(keys)
    return checks
