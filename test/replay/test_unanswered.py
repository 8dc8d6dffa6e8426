"""A frame that a server refuses or says nothing about, in `replay` and in `test`."""

import json
from pathlib import Path

import pytest

from axvlm_ros.errors import ModelError, VlmError
from test.backends.server.scripted import DONE, ScriptedServer, Whole, answer, ends, says
from test.replay.commands import axvlm, rows
from test.replay.reports.answering import write_colours

LOG = Path('said.jsonl')
REFUSAL = [says(None, refusal='I cannot.'), ends(), DONE]


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write_colours(Path('a.mcap'))
    with ScriptedServer() as scripted:
        yield scripted


def replay(server, *replies):
    server.replies = list(replies)
    return axvlm('replay', 'a.mcap', '--jsonl', LOG, '--html', 'a.html', model=server.url)


@pytest.mark.parametrize('nothing', [REFUSAL, answer(' ')])
def test_a_replay_goes_on_and_a_resume_asks_again(server, nothing):
    result = replay(server, answer('A.'), nothing, answer('C.'))
    assert result.exit_code == 0
    assert '1.000 s  [MODEL_ERROR]' in result.stdout
    assert [row['status'] for row in rows(LOG)] == ['ok', 'model_error', 'ok']
    assert replay(server, answer('B.')).stdout.split()[2::3] == ['A.', 'B.', 'C.']


def test_a_replay_with_no_answer_at_all_is_an_error(server):
    with pytest.raises(VlmError, match=r'No frame could be described.*I cannot'):
        replay(server, REFUSAL)


def test_a_server_that_fails_still_ends_a_replay(server):
    with pytest.raises(ModelError, match=r'At 1\.000 s: .*HTTP 500'):
        replay(server, answer('A.'), Whole(500, 'Down'), answer('C.'))


@pytest.mark.parametrize(
    'check', ['question: What, not_contains: cat', 'watch: red, expect: unknown']
)
def test_no_check_passes_on_it(server, check):
    server.replies = [REFUSAL]
    Path('spec.yaml').write_text(f'bag: a.mcap\nchecks:\n  - {{at: 1, {check}}}')
    watch = '{watches: [red], watch.red.question: Red}'
    Path('robot.yaml').write_text(f'vlm: {{ros__parameters: {watch}}}')
    with pytest.raises(ModelError, match=r'At \d\.\d+ s: .*refused to answer'):
        axvlm('test', 'spec.yaml', '--params-file', 'robot.yaml', model=server.url)


def test_a_watch_leaves_a_server_the_tokens_to_finish_its_reasoning(server):
    server.replies = [answer('Yes it could be. ', '</think>', 'No')]
    Path('spec.yaml').write_text('bag: a.mcap\nchecks: [{at: 1, watch: red, expect: no}]')
    Path('robot.yaml').write_text(
        'vlm: {ros__parameters: {watches: [red], watch.red.question: Red}}'
    )
    assert (
        axvlm('test', 'spec.yaml', '--params-file', 'robot.yaml', model=server.url).exit_code == 0
    )
    assert {seen.body['max_tokens'] for seen in server.seen if seen.body} == {96}


def test_stored_answers_that_are_empty_or_reasoning_are_asked_again(server):
    replay(server, answer('Old.'))
    stored = zip(rows(LOG, without=()), ['', 'Old.', 'A cat?</think>A dog.'], strict=True)
    LOG.write_text(''.join(json.dumps(row | {'text': text}) + '\n' for row, text in stored))
    for reply in ('New.', 'Newer.'):
        assert replay(server, answer(reply)).stdout.split()[2::3] == ['New.', 'Old.', 'New.']


def test_a_late_closing_marker_does_not_end_a_replay(server):
    result = replay(server, answer('A.'), answer('A hall? ', 'No.', '</think>', 'B.'))
    assert result.stdout.split()[2::3] == ['A.', 'B.', 'B.']
