from contextlib import closing
from pathlib import Path

import av
import pytest
from PIL import Image

from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.describing import open_result_log
from axvlm_ros.replay.sources import open_source
from test.pictures import BLUE, GREEN, RED, plain
from test.replay.commands import axvlm, rows
from test.replay.recordings import image, write_mcap
from test.replay.reports.answering import write_colours
from test.replay.test_reports import Page

LOG = Path('said.jsonl')


def said(*arguments):
    """The colour in each line that a replay prints."""
    lines = axvlm('replay', *arguments, '--jsonl', LOG).stdout.splitlines()
    return [line.partition('It is ')[2].partition('.')[0] for line in lines]


def write_video(path, colours):
    with av.open(path, 'w') as file:
        stream = file.add_stream('mpeg4', rate=1, width=64, height=48)
        for colour in colours:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(plain(colour), 'rgb24')))
        file.mux(stream.encode())


@pytest.mark.parametrize('name', ['said.jsonl', 'link'])
def test_a_second_replay_on_one_file_is_refused_and_cuts_no_line(name):
    bag = write_colours(Path('a.mcap'))
    Path('link').symlink_to(LOG)
    with closing(open_result_log(LOG, Query(), Settings())):
        LOG.write_text('{"version": 1, "ba')
        with pytest.raises(BadRequestError, match=f"Another axvlm replay is writing '{name}'"):
            axvlm('replay', bag, '--jsonl', name)
        assert LOG.read_text() == '{"version": 1, "ba'
    assert said(bag) == ['red', 'green', 'blue']


@pytest.mark.parametrize('other', [[], ['hall', 'room'], ['room', 'yard']])
def test_only_the_same_choices_resume(other, colours):
    def replay(choices):
        options = [word for choice in choices for word in ('--choice', choice)]
        return axvlm('replay', write_colours(Path('a.mcap')), '--jsonl', LOG, *options).stdout

    assert replay(['room', 'hall']) == replay(['room', 'hall'])
    assert len(colours.seen) == 3
    first = rows(LOG)[0]
    assert (first['version'], first['choices']) == (1, ['room', 'hall'])
    assert first['probabilities'] == [0.75, 0.25]
    with pytest.raises(BadRequestError, match='other settings or choices'):
        replay(other)


@pytest.mark.parametrize('setting', ['encoding: bgr8', 'bit_depth: 12'])
def test_an_overruled_camera_is_another_setup(setting):
    said(write_colours(Path('a.mcap')))
    Path('robot.yaml').write_text(f'vlm: {{ros__parameters: {{camera.front.{setting}}}}}')
    with pytest.raises(BadRequestError, match='other settings'):
        said('a.mcap', '--params-file', 'robot.yaml')


def test_a_folders_answers_follow_its_pictures_when_it_changes(colours):
    Path('photos').mkdir()
    Image.fromarray(plain(RED)).save('photos/b.png')
    Image.fromarray(plain(RED)).save('photos/c.png')
    assert said('photos') == ['red', 'red']
    Image.fromarray(plain(GREEN)).save('photos/a.png')
    Image.fromarray(plain(BLUE)).save('photos/c.png')
    assert said('photos') == ['green', 'red', 'blue']
    assert colours.seen == ['red', 'red', 'green', 'blue']
    assert [row['file'] for row in rows(LOG)] == ['b.png', 'c.png', 'a.png', 'c.png']
    result = axvlm('replay', 'photos', '--jsonl', LOG, '--html', 'a.html')
    assert '   1.000 s  b.png  It is red.' in result.stdout
    assert '1.000 s (b.png)' in Page(Path('a.html')).text


@pytest.mark.parametrize(
    ('name', 'write'),
    [
        ('a.png', lambda path, colour: Image.fromarray(plain(colour)).save(path)),
        ('a.mp4', lambda path, colour: write_video(path, [colour])),
    ],
)
def test_another_file_under_the_same_name_is_asked_about_afresh(name, write, colours):
    write(name, RED)
    assert said(name) == said(name) == ['red']
    write(name, BLUE)
    assert said(name) == ['blue']
    assert colours.seen == ['red', 'blue']


def test_a_videos_frame_is_read_once_and_not_at_all_if_its_answer_is_known(colours, monkeypatch):
    write_video('a.mp4', [RED, GREEN, BLUE])
    with open_source(Path('a.mp4')) as video:
        read, real = [], type(video).frame
    monkeypatch.setattr(type(video), 'frame', lambda *given: read.append(given[2]) or real(*given))
    assert said('a.mp4', '--every', 2, '--html', 'a.html') == ['red', 'blue']
    assert said('a.mp4') == ['red', 'green', 'blue']
    assert read == [0, 2, 1]


def test_the_parts_of_a_bag_stay_apart_however_they_are_typed(colours, tmp_path):
    runs = [(n, colour) for colour in (RED, BLUE) for n in range(40)]
    write_mcap(Path('a.mcap'), [('/camera', n, image(plain(colour))) for n, colour in runs])
    Path('link').symlink_to('a.mcap')
    assert said('a.mcap#1', '--every', 100) == ['red']
    assert said('link#1', 'a.mcap#2', 'link#2', '--every', 100) == ['red', 'blue']
    assert [row['bag'] for row in rows(LOG)] == [f'{tmp_path}/a.mcap#{n}' for n in (1, 2)]
