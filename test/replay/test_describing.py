import os
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from unittest import mock

import pytest
from rosbags.highlevel import AnyReader

from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.engine import Answer, Sampling
from axvlm_ros.errors import BadFrameError, BadRequestError
from axvlm_ros.replay.describing import _setup_digest, open_result_log, sample_sources
from axvlm_ros.replay.sources import open_source
from test.pictures import ASTRONAUT, CAT, COFFEE
from test.replay.commands import axvlm, rows, write_tour
from test.replay.recordings import START, drive, image, write_mcap, write_ros2

BRIEF = ('--question', 'What is this?', '--max-tokens', 8)


@pytest.fixture
def tour(tmp_path):
    return write_tour(tmp_path, [CAT, COFFEE, ASTRONAUT]).with_suffix('.mcap')


@pytest.mark.parametrize(
    ('numbers', 'every', 'expected'),
    [
        (range(20), 3, [0, 5, 11, 17]),
        (range(6), 0.1, [0, 1, 2, 3, 4]),
        (range(6), 0, [0, 1, 2, 3, 4, 5]),
        (range(20), 1e30, [0]),
        ([0, 1, 18, 19], 3, [0]),
    ],
)
def test_a_frame_is_taken_every_so_often_and_never_twice(numbers, every, expected, tmp_path):
    paths = [write_mcap(tmp_path / 'bag', drive(numbers))] * 2
    with ExitStack() as cleanup:
        [one] = sample_sources(paths, Settings(), cleanup, topic=None, camera=None, every=every)
    assert one.numbers.tolist() == expected


def test_an_interrupted_run_resumes_and_every_output_is_whole(tour, tmp_path, seen):
    jsonl, mcap, html = (tmp_path / name for name in ('a.jsonl', 'said.mcap', 'a.html'))
    command = ('replay', tour, *BRIEF, '--jsonl', jsonl, '--output-bag', mcap, '--html', html)
    first, whole = axvlm(*command), rows(jsonl)
    assert [(r['time'], r['status'], r['topic']) for r in whole] == [
        (seconds, 'ok', '/camera') for seconds in range(3)
    ]
    assert 'cat' in whole[0]['text'].lower()
    assert whole[0]['header'] == {'stamp': {'sec': 1675203200, 'nanosec': 5}, 'frame_id': 'optical'}

    os.truncate(jsonl, jsonl.stat().st_size - 100)
    seen.clear()
    assert axvlm(*command).stdout == first.stdout
    assert ([task.frame.seconds for task in seen], rows(jsonl)) == ([2], whole)
    assert html.read_text().count('data:image/jpeg') == 3
    with AnyReader([mcap]) as reader:
        said = [(t, reader.deserialize(raw, c.msgtype).data) for c, t, raw in reader.messages()]
    assert said == [(START + n * 10**9, row['text']) for n, row in enumerate(whole)]

    with pytest.raises(BadRequestError, match=r'a\.jsonl:1 was answered with other settings'):
        axvlm(*command, model='another/model')
    assert rows(jsonl) == whole


def test_each_answer_is_on_disk_before_the_next_frame(tour, tmp_path, seen, small_vlm, monkeypatch):
    def interrupt_the_second(real=small_vlm.forget):
        if len(seen) == 2:
            raise KeyboardInterrupt
        real()

    monkeypatch.setattr(small_vlm, 'forget', interrupt_the_second)
    outputs = ('--jsonl', tmp_path / 'out/a.jsonl', '--output-bag', tmp_path / 'out/said.mcap')
    assert axvlm('replay', tour, *BRIEF, *outputs).exit_code == 130
    assert [row['time'] for row in rows(tmp_path / 'out/a.jsonl')] == [0]
    assert sorted(path.name for path in (tmp_path / 'out').iterdir()) == ['a.jsonl', 'said.mcap']


def test_a_bad_frame_is_reported_and_the_run_goes_on(tmp_path, seen):
    frames = [('/camera', 0, image(CAT[..., 0])), ('/camera', 1, image(CAT))]
    options = ('--question', 'Is there a cat?', '--yes-no')
    result = axvlm('replay', write_mcap(tmp_path / 'bag', frames), *options)
    assert result.exit_code == 0
    assert '0.000 s  [BAD_FRAME]' in result.stdout
    assert '1.000 s  yes (yes 0.9' in result.stdout or '1.000 s  yes (yes 1.00' in result.stdout
    with pytest.raises(BadFrameError, match='No frame could be described'):
        axvlm('replay', write_mcap(tmp_path / 'bag', frames[:1]))


@pytest.mark.parametrize('option', ['--jsonl', '--html', '--output-bag'])
def test_no_output_overwrites_an_input_or_a_recording(option, tour, tmp_path):
    folder = write_ros2(tmp_path / 'folder', drive([0]))
    other = write_mcap(tmp_path / 'other.mcap', drive([0]))
    (tmp_path / 'link').symlink_to(tour)
    (tmp_path / 'twin').hardlink_to(tour)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob('*')}
    for output in (
        tour,
        'link',
        'twin',
        'folder/metadata.yaml',
        'folder/new',
        other,
        '.',
        'link/x',
    ):
        with pytest.raises(BadRequestError, match=r'Choose another path|not a plain file'):
            axvlm('replay', tour, folder, option, tmp_path / output, model='nowhere')
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob('*')} == before


def test_two_outputs_cannot_share_a_file(tour, tmp_path):
    with pytest.raises(BadRequestError, match='also uses'):
        axvlm('replay', tour, '--jsonl', tmp_path / 'out', '--html', tmp_path / 'out')


@pytest.mark.parametrize('text', ['my notes', '{"version": 1}\n', '{"version": 1.5}', '[]\n'])
def test_somebody_elses_file_is_not_taken_for_a_result_log(text, tour, tmp_path):
    (tmp_path / 'notes').write_text(text)
    with pytest.raises(BadRequestError, match='notes:1 is not a line that axvlm replay wrote'):
        axvlm('replay', tour, '--jsonl', tmp_path / 'notes')
    assert (tmp_path / 'notes').read_text() == text


@pytest.mark.parametrize('name', ['loop', pytest.param('x' * 300, id='long')])
def test_an_impossible_output_path_is_refused(name, tour, tmp_path):
    (tmp_path / 'loop').symlink_to('loop')
    with pytest.raises(BadRequestError, match='Cannot write'):
        axvlm('replay', tour, '--html', tmp_path / name)


def test_a_refused_frame_is_asked_again_and_an_earlier_bag_outlives_a_failed_run(tour, tmp_path):
    outputs = ('--jsonl', tmp_path / 'a.jsonl', '--output-bag', tmp_path / 'said.mcap')
    (tmp_path / 'said.mcap').write_text('earlier')

    def replay(answer):
        def executor(tasks, settings):
            for task in tasks:
                yield [
                    replace(answer, camera=task.binding.camera, question=task.queries[0].question)
                ]

        with mock.patch('axvlm_ros.replay.executors.LocalExecutor', return_value=executor):
            return axvlm('replay', tour, *outputs).stdout

    with pytest.raises(BadFrameError, match='takes no pictures'):
        replay(Answer.failed(BadRequestError('The served model takes no pictures.')))
    assert (tmp_path / 'said.mcap').read_text() == 'earlier'
    assert replay(Answer(text='A room.')).count('A room.') == 3
    assert replay(Answer(text='Asked twice.')).count('A room.') == 3


def test_a_new_sampling_setting_stops_no_resume_until_it_is_used(tour, tmp_path):
    @dataclass(frozen=True)
    class LaterSampling(Sampling):
        min_p: float = 0.0

    path = tmp_path / 'said.jsonl'
    with open_source(tour) as bag, closing(open_result_log(path, Query(), Settings())) as log:
        log.add(bag, 0, bag.frame('/camera', 0), Answer())
    with mock.patch.object(Settings, 'sampling', LaterSampling()):
        open_result_log(path, Query(), Settings()).close()
    assert len(rows(path)) == 1
    with (
        mock.patch.object(Settings, 'sampling', LaterSampling(min_p=0.1)),
        pytest.raises(BadRequestError, match='other settings'),
    ):
        open_result_log(path, Query(), Settings())


def test_the_finders_settings_do_not_stop_a_log_from_resuming():
    other = Settings(finder_model='npu/package', finder_cpu_model='a/b', finder_min_score=0.9)
    assert _setup_digest(Query(), other) == _setup_digest(Query(), Settings())
