from pathlib import Path
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from axvlm_ros.cli.main import app
from axvlm_ros.errors import BadRequestError, ModelError
from axvlm_ros.replay import executors
from axvlm_ros.replay.checking import CheckRun
from test.pictures import RED
from test.replay.commands import axvlm
from test.replay.recordings import START
from test.replay.reports.answering import read_topics, write_colours
from test.replay.test_reports import Page

SPEC = """\
bag: a.mcap
checks:
  - {name: true, at: 0, question: Red, expect: yes}
  - {name: false, at: 0, question: Red, expect: no}
  - {name: half, from: 0, to: 3, min_share: 0.1, question: Red, expect: yes}
  - {name: late, at: 3, question: Red, expect: yes}
"""
TEST = ('test', 'spec.yaml', '--junit', 'junit.xml', '--html', 'a.html')
REPLAY = ('replay', 'a.mcap', '--yes-no', '--html', 'a.html', '--output-bag', 'said.mcap')
ENDINGS = [
    (ModelError('The server is gone.'), 'The server is gone.', 1),  # `main` makes it 2.
    (KeyboardInterrupt(), 'Ctrl-C', 130),
    (MemoryError(), 'MemoryError', 1),
]


@pytest.fixture(autouse=True)
def files(colours):
    write_colours(Path('a.mcap'), [RED] * 4)
    Path('spec.yaml').write_text(SPEC)


def junit():
    """By case, the tag and message of what is wrong with it."""
    root = ElementTree.parse('junit.xml').getroot()
    for tag, total in {'testcase': 'tests', 'failure': 'failures', 'error': 'errors'}.items():
        assert len(list(root.iter(tag))) == int(root.get(total))
        assert sum(int(suite.get(total)) for suite in root) == int(root.get(total))
    cases = root.iter('testcase')
    return {c.get('name'): ''.join(f'{e.tag}: {e.get("message")}' for e in c) for c in cases}


@pytest.mark.parametrize(('ending', 'cause', 'status'), ENDINGS)
def test_finished_checks_are_reported_and_the_others_are_errors(ending, cause, status, colours):
    colours.end_after(2, ending)
    result = CliRunner().invoke(app, TEST)
    assert result.exit_code == status
    assert status == 130 or result.exception is ending
    verdicts = [line for line in result.stdout.splitlines() if not line.startswith(' ')]
    assert verdicts == [
        *('PASS true', 'FAIL false', 'ERROR half', 'ERROR late'),
        '1 passed, 1 failed, 2 not finished',
    ]
    cases = junit()
    assert (cases['true'], cases['false'][:8]) == ('', 'failure:')
    assert cases['half'].startswith('error: not finished: 2 of 4 times done')
    assert cases['late'].startswith('error: not run')
    assert cause in cases['half']
    page = Page(Path('a.html'))
    assert 'Incomplete: 2 of 4 checks finished, 1 failed' in page.text
    assert [a['class'] for a in page.all('a')] == ['failed', 'unfinished', 'unfinished', 'passed']
    assert page.text.count(cause) == 3


def test_a_watch_and_a_search_that_never_ran_are_errors(monkeypatch):
    def fail(*_):
        raise ModelError('No finder.')

    monkeypatch.setattr('axvlm_ros.replay.search.checks.open_matcher', fail)
    Path('robot.yaml').write_text('vlm: {ros__parameters: {watches: [w], watch.w.question: Red}}')
    Path('spec.yaml').write_text(
        'bag: a.mcap\nchecks: [{watch: w, from: 0, to: 9, expect: unknown}, '
        '{find: cup, at: 0, expect: no}]'
    )
    with pytest.raises(ModelError):
        axvlm(*TEST, '--params-file', 'robot.yaml')
    assert [message[:6] for message in junit().values()] == ['error:'] * 2
    assert 'Incomplete: 0 of 2 checks' in Page(Path('a.html')).text


@pytest.fixture
def green():
    Path('spec.yaml').write_text('bag: a.mcap\nchecks: [{name: red, at: 0, contains: red}]')
    assert axvlm(*TEST).exit_code == 0
    assert junit() == {'red': ''}


@pytest.mark.parametrize(
    ('file', 'words'), [('spec.yaml', 'spec.yaml'), ('a.mcap', 'a.mcap'), ('robot.yaml', 'robot')]
)
def test_a_green_junit_does_not_outlive_a_run_that_cannot_start(file, words, green):
    Path('robot.yaml').write_text('vlm: {ros__parameters: {max_tokens: 9}}')
    Path(file).unlink()
    with pytest.raises(BadRequestError):
        axvlm(*TEST, '--params-file', 'robot.yaml')
    [message] = junit().values()
    assert message.startswith('error:')
    assert words in message


def test_a_green_junit_is_gone_before_the_first_frame_so_no_kill_can_leave_it(green, monkeypatch):
    def answer(*arguments, real=executors.answer_task):
        during.append(junit()['red'])
        return real(*arguments)

    during = []
    monkeypatch.setattr(executors, 'answer_task', answer)
    axvlm(*TEST)
    assert during[0].startswith('error: not run. The run is still going, was killed')
    assert junit() == {'red': ''}


def test_a_run_that_fails_after_its_last_check_is_not_green(green, monkeypatch):
    def run(*arguments, real=CheckRun.run, **options):
        real(*arguments, **options)
        raise ModelError('The node crashed.')

    monkeypatch.setattr(CheckRun, 'run', run)
    with pytest.raises(ModelError):
        axvlm(*TEST)
    assert junit() == {'red': '', 'the run': 'error: The run ended early. The node crashed.'}


def test_a_file_that_is_no_junit_is_left_alone_while_the_inputs_are_unknown():
    before = Path('a.mcap').read_bytes()
    with pytest.raises(BadRequestError):
        axvlm('test', 'missing.yaml', '--junit', 'a.mcap')
    assert Path('a.mcap').read_bytes() == before


@pytest.mark.parametrize(('ending', 'cause', 'status'), ENDINGS)
def test_a_replay_gives_what_was_done_marked_as_incomplete(ending, cause, status, colours):
    colours.end_after(2, ending)
    assert CliRunner().invoke(app, REPLAY).exit_code == status
    page, topics = Page(Path('a.html')), read_topics(Path('said.mcap'))
    assert 'Incomplete: 2 of 4 frames' in page.text
    assert (cause in page.text, len(page.all('img'))) == (True, 2)
    assert topics['/vlm/probability'] == [(START, 0.75), (START + 10**9, 0.75)]
    assert cause in topics['/vlm/incomplete'][0][1]


def test_an_incomplete_result_goes_beside_an_earlier_one(colours, caplog):
    axvlm(*REPLAY)
    earlier = {name: Path(name).read_bytes() for name in ('a.html', 'said.mcap')}
    colours.end_after(0, KeyboardInterrupt())
    axvlm(*REPLAY)
    assert not list(Path().glob('*.incomplete.*'))
    colours.end_after(1, KeyboardInterrupt())
    axvlm(*REPLAY)
    assert {name: Path(name).read_bytes() for name in earlier} == earlier
    assert 'Incomplete: 1 of 4 frames' in Page(Path('a.incomplete.html')).text
    assert len(read_topics(Path('said.incomplete.mcap'))['/vlm/description']) == 1
    assert "'a.incomplete.html', marked as incomplete; 'a.html' is from an earlier" in caplog.text


def test_an_incomplete_result_cannot_replace_an_input_either():
    Path('said.mcap').write_text('earlier')
    with pytest.raises(BadRequestError, match='also uses'):
        axvlm('replay', write_colours(Path('said.incomplete.mcap')), '--output-bag', 'said.mcap')
