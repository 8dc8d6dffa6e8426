"""The process itself: its standard streams, and its signals."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from axvlm_ros.errors import BadRequestError
from test.replay.commands import axvlm, rows
from test.replay.reports.answering import write_colours
from test.ros.colour_server import ENDLESS_QUESTION, ColourServer

AXVLM = (sys.executable, '-m', 'axvlm_ros.cli')
# Each way that a verb writes, and then the status of a failed check.
WRITER = """
import sys
from axvlm_ros.cli.streams import guarded_streams

with guarded_streams():
    from rich.console import Console

    with open('report', 'w') as report:
        for stream in (sys.stdout, sys.stderr):
            print('text' * 9999, file=stream)
            Console(file=stream).print('text')
        report.write(f'written to {report.fileno()}')
    sys.exit(1)
"""


@pytest.mark.parametrize(
    ('redirection', 'cause'),
    [
        ('>&-', 'It is closed'),
        ('', 'Broken pipe'),
        ('>/dev/null 2>/dev/full', ''),
        ('>&- 2>&-', ''),
    ],
)
def test_a_lost_stream_stops_no_work_and_gives_status_2(redirection, cause, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = ['sh', '-c', f'exec "$@" {redirection}', 'sh', sys.executable, '-c', WRITER]
    ended = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert ended.returncode == 2
    assert not cause or ended.stderr.endswith(f'standard output: {cause}. Send it elsewhere.\n')
    assert int((tmp_path / 'report').read_text().split()[-1]) > 2


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_colours(tmp_path / 'a.mcap')
    with ColourServer() as server:
        yield server


def test_junit_is_written_when_standard_output_is_a_full_disk(server, tmp_path):
    (tmp_path / 'spec.yaml').write_text('bag: a.mcap\nchecks: [{at: 0, contains: red}]')
    command = [*AXVLM, 'test', 'spec.yaml', '--junit', 'junit.xml', '--model', server.url]
    with Path('/dev/full').open('w') as full:
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (ended.returncode, 'Traceback' in ended.stderr) == (2, False)
    assert 'No space left on device' in ended.stderr
    root = ElementTree.parse('junit.xml').getroot()
    assert [root.get(total) for total in ('tests', 'failures', 'errors')] == ['1', '0', '0']


def test_sigterm_is_named_in_the_report(server, tmp_path):
    (tmp_path / 'spec.yaml').write_text(
        f'bag: a.mcap\nchecks: [{{at: 0, question: {ENDLESS_QUESTION}, contains: red}}]'
    )
    command = [*AXVLM, 'test', 'spec.yaml', '--junit', 'junit.xml', '--model', server.url]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        assert run.stderr.readline().startswith('Frames to process')
        run.send_signal(signal.SIGTERM)
        assert run.wait(60) == 130
    [error] = ElementTree.parse('junit.xml').iter('error')
    assert error.get('message') == 'not run. The run was interrupted by SIGTERM.'


def test_a_killed_replay_leaves_no_lock_and_no_file_but_its_jsonl(server, tmp_path):
    options = ('a.mcap', '--jsonl', 'a.jsonl', '--html', 'a.html', '--output-bag', 'said.mcap')
    command = [*AXVLM, 'replay', *options, '--question', ENDLESS_QUESTION, '--model', server.url]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        assert run.stderr.readline().startswith('Frames to process')
        with pytest.raises(BadRequestError, match='Another axvlm replay'):
            axvlm('replay', *options, model=server.url)
        run.kill()
    assert {path.name for path in tmp_path.iterdir()} == {'a.mcap', 'a.jsonl'}
    assert axvlm('replay', *options, model=server.url).exit_code == 0
    assert len(rows(tmp_path / 'a.jsonl')) == 3
