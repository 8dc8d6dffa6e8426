from dataclasses import replace

import pytest

from axvlm_ros.dispatch.evidence import Evidence
from axvlm_ros.engine import Answer
from axvlm_ros.errors import BusyError
from axvlm_ros.replay.cases.folder import CaseFolder
from axvlm_ros.replay.cases.recorder import Recorder
from test.replay.cases.evidence import SETTINGS, checks_in, decided, said


@pytest.mark.parametrize(
    ('unsure', 'changes', 'kept'),
    [
        (False, False, ['text', 'sure', 'unsure', 'changed']),
        (True, False, ['unsure']),
        (False, True, ['changed']),
        (True, True, ['unsure', 'changed']),
    ],
)
def test_only_what_is_wanted_is_kept(tmp_path, unsure, changes, kept):
    recorder = Recorder(CaseFolder(tmp_path), unsure, changes)
    for evidence in (
        said(question='text'),
        decided(question='sure'),
        decided({'yes': 0.55, 'no': 0.45}, 'unsure'),
        decided(question='changed', route='watch', watch='door', watch_changed=True),
    ):
        recorder.add(evidence, SETTINGS)
    assert [check.query.question for check in checks_in(tmp_path)] == kept
    assert {bool(check.kept_by) for check in checks_in(tmp_path)} == {unsure or changes}
    assert (recorder.cases, recorder.passed_over) == (len(kept), 4 - len(kept))


def test_a_case_is_one_line_with_nothing_that_a_terminal_obeys(tmp_path):
    recorder = Recorder(CaseFolder(tmp_path))
    line = recorder.add(said('a\x1b[2J\nb', 'Why\r?'), SETTINGS)
    picture = recorder.last.picture.name
    assert line == rf'pictures/{picture} ask, front: "Why\r?" -> "a\u001b[2J\nb"'


def test_every_answer_is_accounted_for(tmp_path, caplog):
    recorder = Recorder(CaseFolder(tmp_path))
    recorder.add(decided(), SETTINGS)
    assert 'several frames' in recorder.add(decided(question='Both?', frame_count=2), SETTINGS)
    assert 'sampled' in recorder.add(said(), replace(SETTINGS, temperature=1.0))
    for _ in range(2):
        assert not recorder.add(Evidence(Answer.failed(BusyError('Full.')), 'ask'), SETTINGS)
    recorder.miss(3)
    assert len(checks_in(tmp_path)) == 1
    assert '#   question: "Both?"' in recorder.folder.spec.read_text()
    assert recorder.report() == [
        f"Saved 1 case in '{tmp_path}/spec.yaml'.",
        'Kept as comments, since a spec cannot ask them again: 2.',
        'Failed, with no frame to keep (2 BUSY): 2.',
        'Missed: 3.',
        'Correct or confirm the cases there, and run:',
        f'  axvlm test {tmp_path}/spec.yaml --params-file {tmp_path}/params.yml',
    ]
    assert caplog.text.count('BUSY is counted') == caplog.text.count('params-2.yml') == 1
    assert 'Missed 3 answers' in caplog.text


def test_recording_goes_on_once_a_broken_spec_is_mended(tmp_path, caplog):
    recorder = Recorder(CaseFolder(tmp_path))
    recorder.add(decided(), SETTINGS)
    whole = recorder.folder.spec.read_text()
    recorder.folder.spec.write_text(f'{whole}  - question: "Half')
    assert [recorder.add(decided(), SETTINGS) for _ in range(2)] == ['', '']
    recorder.folder.spec.write_text(whole)
    recorder.add(decided(), SETTINGS)
    assert (len(checks_in(tmp_path)), recorder.refused) == (2, 2)
    assert caplog.text.count('not valid YAML') == 1
