"""Whatever is saved reads back as the same question, and the right expectation."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from axvlm_ros.dispatch import Query
from axvlm_ros.dispatch.evidence import Evidence
from axvlm_ros.engine import Answer, Region, Roi, Usage
from axvlm_ros.errors import BadRequestError, BusyError
from axvlm_ros.replay.cases.checks import Truth, why_unrepeatable, why_unsavable
from axvlm_ros.replay.cases.folder import CaseFolder
from axvlm_ros.replay.expectations import ExpectedChoice, ExpectedText, ExpectedThings
from axvlm_ros.replay.model_said import ExpectedAgain
from test.replay.cases.evidence import SETTINGS, checks_in, decided, found, said, scene

AWKWARD = [
    'no', 'No', 'true', 'null', '~', '1e3', '1:30', '# x', 'a: b', '- a', '*a', '&a', '<<', '{',
    ']', '"', "'", '\\', '\\n', '\n', '\r\n', '\t', ' ', '\x00', '\x1b[2J', '\x7f', '\x85', '\xa0',
    '\u2028', '\u2029', '\ufeff', '\uffff', '门', '🐈', '\U000e0001', '\n---\n', '\n  - at: 1\n',
]  # fmt: skip
TEXTS = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=5), max_size=4).map(''.join)
WORDS = TEXTS.filter(str.strip)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
    | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=5,
)  # fmt: skip
DOOR = '{"type": "object", "properties": {"open": {"type": "boolean"}}, "required": ["open"]}'


def saved(evidence, truth=None, settings=SETTINGS):
    with tempfile.TemporaryDirectory() as folder:
        CaseFolder(folder).save(evidence, settings, truth)
        return checks_in(Path(folder))


def located(question, boxes, tokens=0):
    regions = (Region('cup', Roi(1, 2, 3, 4)),) * boxes
    answer = Answer(question=question, regions=regions, usage=Usage(generated_tokens=tokens))
    return Evidence(answer, 'ask', scene(), locate=True, min_score=0.3)


@given(WORDS, TEXTS, TEXTS)
def test_free_text_reads_back(question, text, name):
    evidence = replace(said(text, question, max_tokens=7), watch=name)
    [check] = saved(evidence, Truth(name=name))
    assert check.query == Query(question.strip(), max_tokens=7)
    assert check.expectation.contains == ((text.strip(),) if text.strip() else ())
    assert check.expectation.mismatch(evidence.answer) == ''
    assert check.expectation.mismatch(Answer(text='\U0010fffe'))
    assert check.is_unreviewed
    assert check.name == name.strip() or not name.strip()


@given(WORDS, st.lists(WORDS, min_size=2, max_size=4, unique_by=lambda c: c.strip().casefold()))
@example('Which?', ['true', 'yes', ' False '])
@example('Which?', ['no', 'yes'])
def test_choices_read_back(question, choices):
    evidence = decided({choice: 0.4 - n / 10 for n, choice in enumerate(choices)}, question)
    stripped = tuple(choice.strip() for choice in choices)
    [check] = saved(replace(evidence, yes_no=False))
    assert check.query == Query(question.strip(), choices=stripped)
    assert (check.expectation, check.is_unreviewed) == (ExpectedAgain(stripped[0]), True)
    [check] = saved(replace(evidence, yes_no=False), Truth(expect=choices[1]))
    assert (check.expectation, check.is_unreviewed) == (ExpectedChoice(stripped[1], 0.6), False)


@given(VALUES, TEXTS)
@example({' a': 1, '': 2, '<<': {}}, '')
@example({'k' * 2000: 10**200}, '')
@example(json.loads('[' * 63 + ']' * 63), '')
def test_json_reads_back(value, title):
    schema = json.dumps({'title': title}, indent=1, ensure_ascii=False)
    evidence = said(json.dumps(value), json_schema=schema)
    [check] = saved(evidence)
    assert check.query == Query('What is it?', json_schema=schema, max_tokens=96)
    assert check.expectation.mismatch(evidence.answer) == ''
    assert check.is_unreviewed
    if check.expectation.equals:
        assert json.loads(check.expectation.equals) == value
    else:
        assert check.expectation.contains == (evidence.answer.text,)


@given(WORDS, TEXTS, TEXTS)
def test_a_note_adds_no_check_whatever_it_quotes(question, text, why):
    with tempfile.TemporaryDirectory() as path:
        folder = CaseFolder(path)
        folder.save(decided(), SETTINGS)
        before = checks_in(folder.path)
        folder.note(said(text, question), SETTINGS, f'Since {why}')
        assert checks_in(folder.path) == before


def test_the_rotation_region_and_time_read_back(monkeypatch):
    monkeypatch.setattr('time.time', lambda: 1798573382.25)
    [check] = saved(decided(seen=scene(rotate=270, roi=Roi(4, 5, 2**32 - 1, 30))))
    assert check.query == Query('Is it red?', yes_no=True, roi=Roi(4, 5, 999_999_999, 30))
    assert (check.rotate, check.recorded_at) == (270, 1798573382.25)


def test_a_find_is_a_check_for_what_was_found_and_one_for_the_rest():
    there, absent = saved(found(['cup', 'no.5', ' dog'], ['cup', 'cup'], min_score=0.25))
    assert there.expectation == ExpectedThings(('cup',), True, 0.25)
    assert absent.expectation == ExpectedThings(('no.5', 'dog'), False, 0.25)
    assert (there.is_unreviewed, absent.is_unreviewed) == (True, True)


def test_a_find_of_anything_expects_what_it_named():
    [check] = saved(found([], ['cup', 'dog']))
    assert check.expectation == ExpectedThings(('cup', 'dog'), True, 0.5)


def test_things_that_nobody_spoke_of_stay_unreviewed():
    checks = saved(found(['cup', 'dog'], ['cup']), Truth(things={'cup': False}))
    assert [(c.expectation.things, c.expectation.is_there, c.is_unreviewed) for c in checks] == [
        (('cup',), False, False),
        (('dog',), False, True),
    ]


@pytest.mark.parametrize('boxes', [0, 2])
def test_a_locate_is_checked_as_a_find(boxes):
    [check] = saved(located('Where is the cup?', boxes))
    assert check.expectation == ExpectedThings(('Where is the cup?',), bool(boxes), 0.3)


@pytest.mark.parametrize(
    ('evidence', 'truth', 'expected'),
    [
        (decided(), Truth(expect='Yes'), ExpectedChoice('yes', 0.6)),
        (said(), Truth(contains=[' a '], not_contains=['no']), ExpectedText((' a ',), ('no',))),
        (
            said('{"open": true}', json_schema=DOOR),
            Truth(equals='{"open":false}'),
            ExpectedText(equals='{"open": false}'),
        ),
    ],
)
def test_what_a_person_says_is_expected_and_is_not_marked(evidence, truth, expected):
    [check] = saved(evidence, truth)
    assert (check.expectation, check.is_unreviewed) == (expected, False)


@pytest.mark.parametrize(
    ('evidence', 'truth', 'words'),
    [
        (decided(), Truth(expect='maybe'), 'one of yes, no'),
        (decided(), Truth(contains=['red']), "'contains' does not fit"),
        (decided(), Truth(name='\ud800'), 'not valid Unicode'),
        (said(), Truth(expect='yes'), "'expect' does not fit"),
        (said(), Truth(contains=[' ']), 'must be some text'),
        (said(), Truth(contains='red'), 'as a list'),
        (said(), Truth(contains=['red cup'], not_contains=['Red']), 'No answer can'),
        (said('1', json_schema=DOOR), Truth(equals='{open'), 'not JSON'),
        (said('1', json_schema='{}'), Truth(equals='NaN'), 'not JSON'),
        (said('1', json_schema=DOOR), Truth(equals='{"open": 1}'), 'breaks json_schema'),
        (said('1', json_schema='{}'), Truth(equals='{"a ": 1}'), 'cannot hold that JSON'),
        (found(['cup'], []), Truth(things={'cup': 'no'}), 'true or false'),
        (found(['cup'], []), Truth(things={'?': True}), 'names nothing'),
    ],
)
def test_a_bad_truth_is_refused_and_nothing_is_written(tmp_path, evidence, truth, words):
    with pytest.raises(BadRequestError, match=words):
        CaseFolder(tmp_path / 'cases').save(evidence, SETTINGS, truth)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ('evidence', 'words'),
    [
        (Evidence(Answer.failed(BusyError('Full.')), 'ask'), 'BUSY'),
        (decided(frame_count=2), 'several frames'),
        (decided(earlier_turns=1), 'conversation'),
        (found([], []), 'nothing to expect'),
        (located('no cup', 1), 'negation'),
    ],
)
def test_what_a_spec_cannot_ask_again_is_never_a_check(evidence, words):
    assert words in why_unsavable(evidence)
    with pytest.raises(BadRequestError, match=words):
        saved(evidence, Truth(expect='yes'))


@pytest.mark.parametrize(
    ('evidence', 'changes', 'words'),
    [
        (said(), {'temperature': 0.7}, 'sampled'),
        (said(), {'temperature': 0.7, 'seed': 0}, ''),
        (said(), {'temperature': 0.7, 'top_k': 1}, ''),
        (decided(), {'temperature': 0.7}, ''),
        (Evidence(Answer(text='Hm', choices=('yes', 'no')), 'ask', scene()), {}, 'no choice'),
        (located('cup', 1, tokens=9), {'model': 'deepseek-ai/deepseek-vl2-tiny'}, 'finder'),
        (located('cup', 1, tokens=9), {'model': 'Qwen/Qwen3-VL-2B-Instruct'}, ''),
    ],
)
def test_an_answer_that_may_not_recur_is_told(evidence, changes, words):
    why = why_unrepeatable(evidence, replace(SETTINGS, **changes))
    assert words in why
    assert bool(why) == bool(words)


def test_sampled_text_is_saved_only_with_a_truth():
    sampling = replace(SETTINGS, temperature=1.0)
    with pytest.raises(BadRequestError, match='Say what the right answer is'):
        saved(said(), None, sampling)
    assert saved(said(), Truth(contains=['red']), sampling)[0].expectation.contains == ('red',)


def watched(yes, on_above, off_below):
    fields = {'route': 'watch', 'watch': 'door', 'on_above': on_above, 'off_below': off_below}
    return decided({'yes': yes, 'no': 1 - yes}, **fields)


@pytest.mark.parametrize(
    ('yes', 'on_above', 'off_below', 'did', 'truth'),
    [(0.1, 0.05, 1e-05, 'yes', 'no'), (0.8, 0.95, 0.9, 'no', 'yes'), (0.8, 0.9, 0.3, 'yes', 'yes')],
)
def test_a_watchs_mistake_fails_though_its_likeliest_choice_is_right(
    yes, on_above, off_below, did, truth
):
    evidence = watched(yes, on_above, off_below)
    [own], [corrected] = saved(evidence), saved(evidence, Truth(expect=truth))
    assert (own.expectation.choice, own.is_unreviewed) == (did, True)
    assert own.expectation.mismatch(evidence.answer) == ''
    assert own.expectation.mismatch(watched(float(did == 'no'), on_above, off_below).answer)
    assert f'P(yes) = {yes}' in corrected.expectation.mismatch(evidence.answer)
    right = watched(float(truth == 'yes'), on_above, off_below)
    assert corrected.expectation.mismatch(right.answer) == ''


@pytest.mark.parametrize(
    ('keys', 'message'),
    [
        ('on_above: 0.5', 'give both'),
        ('on_above: 0.5, off_below: 0.6', 'from 0 to 0.5'),
        ('on_above: 0.5, off_below: 0.1, min_confidence: 0.7', 'remove one'),
    ],
)
def test_thresholds_that_no_watch_could_have_are_refused(tmp_path, keys, message):
    check = f'{{source: a.mcap, at: 0, question: Open, expect: yes, {keys}}}'
    (tmp_path / 'spec.yaml').write_text(f'checks: [{check}]')
    with pytest.raises(BadRequestError, match=message):
        checks_in(tmp_path)
