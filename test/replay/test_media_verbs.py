"""`ask`, `test` and `find` on videos, pictures and folders. The model reads the first pixel."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing, nullcontext

import numpy as np
import pytest
from PIL import Image

from axvlm_ros.cli import ask
from axvlm_ros.errors import BadRequestError, VlmError
from axvlm_ros.replay import executors
from axvlm_ros.replay.search import checks as find_checks
from axvlm_ros.replay.search.crops import with_crops
from axvlm_ros.replay.sources import is_recording
from test.dispatch.fakes import PixelVlm
from test.replay.commands import axvlm, verdicts
from test.replay.patches import film, find, patch
from test.replay.recordings import write_mcap
from test.replay.videos import write_video

RED = patch('red', 40, 0, 0)
"""Red only in its top left corner."""
GREY = patch() // 4
ROBOT = """\
vlm:
  ros__parameters:
    cameras: [front, rear]
    camera.front: {topic: /front, rotate: 180, encoding: bgr8, detect_frozen: true}
    camera.rear: {topic: /rear}
    watches: [red]
    watch.red: {question: "Is it red?", camera: front}
"""


@pytest.fixture
def vlm(finder, monkeypatch):
    vlm = PixelVlm()
    for module in (ask, executors):
        monkeypatch.setattr(module, 'load', lambda *_, **__: nullcontext(vlm))
    return vlm


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Each shows red from 1 to 2 s, and ends at 3 s."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / 'photos').mkdir()
    for name, picture in {'9.png': GREY, '10.png': RED, '11.png': GREY}.items():
        Image.fromarray(picture).save(tmp_path / 'photos' / name)
    Image.fromarray(RED).save('red.png')
    write_video(tmp_path / 'clip.mkv', [GREY, GREY, RED, RED, GREY, GREY], range(0, 3000, 500))
    write_mcap(tmp_path / 'bag', film([GREY, RED, GREY]))
    (tmp_path / 'robot.yaml').write_text(ROBOT)
    return tmp_path


@pytest.fixture
def run(vlm, files):
    """Runs `axvlm test`; gives each check's verdict, and what was printed."""

    def run(head, *checks, options=()):
        lines = ''.join(f'  - {{name: "{n}", {check}}}\n' for n, check in enumerate(checks))
        (files / 'spec.yaml').write_text(f'{head}\nchecks:\n{lines}')
        ended = axvlm('test', 'spec.yaml', '--junit', 'junit.xml', *options)
        return list(verdicts('junit.xml').values()), ended.output

    return run


def is_red(*arguments):
    return json.loads(axvlm('ask', *arguments, 'Red?', '--yes-no', '--json').stdout)['text']


def red(more, expect='yes'):
    return f'question: "Red?", expect: {expect}, {more}'


@pytest.mark.parametrize('source', ['clip.mkv', 'photos', 'bag'])
def test_every_source_gives_the_same_answers(source, run):
    assert [is_red(source, '--at', at) for at in (0.99, 1, 1.99, 2)] == ['no', 'yes', 'yes', 'no']
    checks = red('at: 1.5'), red('from: 0'), red('from: 2', 'no'), red('at: 9', 'no')
    assert run(f'source: {source}', *checks, 'at: 1, find: red')[0] == [1, 0, 1, 0, 1]
    assert find(source, 'red', '--every', 1)[0][0]['time'] == 1


def test_each_check_may_have_its_own_source_and_a_picture_needs_no_time(run):
    own = red('source: red.png'), red('source: photos, at: 0'), 'source: red.png, find: red'
    assert run('', *own)[0] == [True, False, True]
    assert run('bag: bag\ntopic: /camera/image', red('at: 1'), *own)[0] == [1, 1, 0, 1]


def test_a_failure_in_a_folder_names_the_file(run):
    _, printed = run('source: photos', red('from: 0'), 'at: 2, find: red')
    assert 'at 0.000 s (9.png): got no' in printed
    assert 'at 2.000 s (11.png): found no red' in printed


def test_a_file_is_rotated_only_where_its_camera_is_named(run):
    robot = ('--params-file', 'robot.yaml')
    assert is_red('red.png', *robot) == 'yes'
    assert is_red('red.png', *robot, '--camera', 'front') == 'no'
    assert is_red('red.png', *robot, '--camera', 'rear') == 'yes'
    checks = red('at: 1'), red('source: red.png'), red('source: red.png, camera: front')
    held, printed = run('source: clip.mkv\ncamera: front', *checks, options=robot)
    assert held == [False, True, False]
    assert "so it is not rotated. If it comes from 'front'" in printed
    assert run('camera: front', red('source: red.png'), options=robot)[0] == [False]


def test_a_roi_is_in_the_cameras_own_pixels_before_rotation(run, vlm):
    assert is_red('red.png', '--roi', '50,0,20,30') == 'no'
    front = ('--params-file', 'robot.yaml', '--camera', 'front')
    assert is_red('red.png', '--roi', ' 20 10, 20 30', *front) == 'yes'
    np.testing.assert_array_equal(vlm.calls[-1][0].pictures[0], RED[10:40, 20:40])
    rois = '[50, 0, 20, 30]', '{width: 9, height: 9}', '[0, 0, 0, 0]', '[0, 45, 999, 999]'
    assert run('source: red.png', *(red(f'roi: {roi}') for roi in rois))[0] == [0, 1, 1, 0]


def test_a_find_looks_only_in_its_roi_and_keeps_the_cameras_pixels(run):
    checks = 'roi: [64, 0, 64, 96], find: red', 'roi: [10, 20, 64, 64], find: red, expect: no'
    held, printed = run('source: red.png', *checks, 'find: red')
    assert held == [False, False, True]
    assert '30x20 at (10, 20)' in printed


def test_a_node_that_is_shown_the_crop_finds_the_same(run, monkeypatch):
    """The offline finder stands in for the node, which knows nothing of the roi."""
    rois = '[10, 20, 64, 64]', '[64, 0, 64, 96]'
    checks = [f'camera: front, roi: {roi}, find: red, expect: no' for roi in rois]
    robot = ('--params-file', 'robot.yaml')
    whole = run('source: red.png', *checks, options=robot)
    cropping = with_crops(find_checks.find_offline)
    monkeypatch.setattr(find_checks, 'find_offline', lambda *given, scheduler: cropping(*given))
    assert run('source: red.png', *checks, options=robot) == whole
    assert whole[0] == [False, True]


def test_a_watch_sees_a_file_through_its_own_camera(run, files):
    upside_down = [np.rot90(each, 2) for each in [GREY] * 4 + [RED] * 16]
    write_video(files / 'robot.mkv', upside_down, range(0, 10_000, 500))
    Image.fromarray(upside_down[-1]).save('robot.png')
    checks = 'from: 0.5, to: 1.9, expect: no', 'from: 3, expect: yes', 'at: 11, expect: unknown'
    checks = [f'watch: red, {check}' for check in (*checks, 'source: robot.png, expect: yes')]
    held, _ = run(
        'source: robot.mkv\nlatency: 0.3', *checks, options=('--params-file', 'robot.yaml')
    )
    assert held == [True, True, False, True]


def test_a_span_runs_into_the_cut_of_a_video(run, files):
    path = write_video(files / 'cut.avi', [RED] * 30, range(0, 3000, 100), codec='mjpeg')
    path.write_bytes(path.read_bytes()[:-2000])
    spans = 'from: 0, to: 1', 'from: 0, min_share: 0.1', 'from: 2, every: 0.01'
    held, printed = run('source: cut.avi', *map(red, spans))
    assert held == [True, False, False]
    assert 'is damaged or cut short' in printed


def test_stray_files_make_no_folder_a_bag_and_pictures_passed_over_are_named(run, files):
    (files / 'photos/backup.tar.zst').write_bytes(b'(\xb5/\xfd' + bytes(40))
    (files / 'photos/metadata.yaml').write_text('licence: CC0')
    (files / 'photos/._9.png').write_bytes(b'junk')
    (files / 'photos/IMG_1.HEIC').write_bytes(b'\0\0\0\x18ftypheic')
    with closing(sqlite3.connect(files / 'photos/Thumbs.db')) as database:
        database.execute('create table thumbnails (name)')
    held, printed = run('source: photos', red('at: 1'))
    assert held == [True]
    assert "Passed over in 'photos': IMG_1.HEIC." in printed
    assert 'IMG_1.HEIC' in (files / 'junit.xml').read_text()
    with pytest.raises(VlmError, match='is a HEIC or AVIF picture'):
        is_red('photos/IMG_1.HEIC')
    (files / 'bag').rename(files / 'photos/drive')
    assert is_recording(files / 'photos')


@pytest.mark.parametrize(
    ('head', 'check', 'words'),
    [
        ('source: bag\nbag: bag', red('at: 0'), ":2: 'bag' is another name for 'source'"),
        ('', red('at: 0'), ":3: neither the spec nor this check has a 'source'"),
        ('topic: /a', red('source: bag, at: 0'), ":1: the spec has no 'source' for 'topic'"),
        ('source: bag', red('source: typo.png'), ":3: There is no .* picture at 'typo.png'"),
        ('source: robot.yaml', red('at: 0'), ':1: .*not a picture.* Nor is it a video'),
        ('source: photos', red(''), ':3: the check has no time'),
        ('source: red.png', red('at: 2'), ':3: .*is one picture, so it has no times'),
        ('source: clip.mkv\ntopic: /a', red('at: 0'), ':4: .*has no topics'),
        ('source: red.png', red('camera: back'), ':3: .*back'),
        ('source: red.png', 'find: red, near: [1, 2, 3]', ":3: 'near' needs the depth and TF"),
        ('source: red.png\ncamera: rear', 'watch: red, expect: no', ":4: .*looks through 'front'"),
        ('source: red.png', 'watch: red, expect: no, roi: 1', ":3: 'roi' does not go with 'watch'"),
        ('source: red.png', red('roi: [128, 0, 9, 9]'), ':3: .*outside the 128x96 frame'),
        ('source: red.png', red('roi: [0.1, 0.1, 0.5, 0.5]'), ':3: .*four whole numbers'),
        ('source: red.png', red('roi: [1, 2, 3]'), ':3: .*four whole numbers'),
        ('source: red.png', red('roi: [-1, 2, 3, 4]'), ':3: .*four whole numbers'),
        ('source: red.png', red('roi: {x_offset: 4}'), ':3: .*give it a width and a height'),
        ('source: red.png', red('roi: {x: 4}'), ":3: 'roi' has no key 'x'"),
    ],
)
def test_a_mistake_is_told_with_its_line_before_the_model_is_asked(head, check, words, run, vlm):
    with pytest.raises(BadRequestError, match=rf'spec\.yaml{words}'):
        run(head, check, options=('--params-file', 'robot.yaml'))
    assert not vlm.calls


def test_pictures_and_playing_a_video_need_no_extra(files):
    script = """
import sys
sys.modules.update(dict.fromkeys(['av', 'jinja2', 'lz4', 'mcap', 'rosbags', 'zstandard']))
import axvlm_ros.cli.ask, axvlm_ros.cli.find
from axvlm_ros.dispatch import Settings
from axvlm_ros.errors import MissingExtraError
from axvlm_ros.replay import scene_at
from axvlm_ros.replay.playing import open_playback
from axvlm_ros.replay.search.recordings import Selection, open_recording
from pathlib import Path
for path in map(Path, ['red.png', 'photos']):
    with open_recording(path, Selection(), Settings()) as recording:
        print(len([frame.scene().pictures() for frame in recording.frames]), end=' ')
    with open_playback([path], None, 0.2) as playback:
        print(len(list(playback.frames())), len(scene_at(path, Settings(), None, 0).pictures()))
with open_playback([Path('clip.mkv')], None, 0.2) as playback:
    print(len(list(playback.frames())))
try:
    scene_at(Path('clip.mkv'), Settings(), None, 0)
except MissingExtraError as error:
    print(str(error).split()[-1])
"""
    ended = subprocess.run([sys.executable, '-c', script], capture_output=True, text=True)
    assert ended.stdout == '1 1 1\n3 3 1\n6\n".[video]"\n', ended.stderr
