"""A blind frame in a recording is what it is on the robot; a black picture is just a picture."""

import json
from contextlib import nullcontext

import pytest
from PIL import Image

from axvlm_ros.cli import ask
from axvlm_ros.errors import VlmError
from axvlm_ros.replay import executors
from test.dispatch.fakes import PixelVlm, picture
from test.pictures import plain
from test.replay.commands import axvlm, rows, verdicts
from test.replay.recordings import image, write_mcap

BLACK = plain((3, 3, 3))
SPEC = """\
bag: bag.mcap
checks:
  - {name: open, at: 0, question: "Is it red?", expect: no}
  - {name: covered, at: 3, question: "Is it red?", expect: no}
  - {name: watch says no, watch: red, at: 4, expect: no}
  - {name: watch cannot see, watch: red, at: 4, expect: unknown}
"""


@pytest.fixture(autouse=True)
def bag(tmp_path, monkeypatch):
    """The lens is covered from 2 s on."""
    for module in (executors, ask):
        monkeypatch.setattr(module, 'load', lambda *_, **__: nullcontext(PixelVlm()))
    frames = [('/camera', n, image(BLACK if n >= 2 else picture(0.1))) for n in range(6)]
    return write_mcap(tmp_path / 'bag.mcap', frames)


def params_file(folder, detect_blind):
    values = {'watches': ['red'], 'watch.red.question': 'Is it red?'}
    values['camera.front.detect_blind'] = detect_blind
    (folder / 'robot.yaml').write_text(json.dumps({'vlm': {'ros__parameters': values}}))
    return '--params-file', folder / 'robot.yaml'


@pytest.mark.parametrize('detect', [True, False])
def test_a_covered_lens_passes_no_check_that_expects_no(tmp_path, detect):
    (tmp_path / 'spec.yaml').write_text(SPEC)
    reports = ('--junit', tmp_path / 'out.xml', '--html', tmp_path / 'out.html')
    axvlm('test', tmp_path / 'spec.yaml', *params_file(tmp_path, detect), *reports)
    assert list(verdicts(tmp_path / 'out.xml').values()) == [True, not detect, not detect, detect]


def test_replay_marks_the_blind_frames_and_goes_on(tmp_path, bag):
    axvlm('replay', bag, '--every', 1, '--jsonl', tmp_path / 'out.jsonl')
    assert [row['status'] for row in rows(tmp_path / 'out.jsonl')] == ['ok'] * 2 + ['bad_frame'] * 4


def test_ask_refuses_a_blind_frame_of_a_bag_but_not_a_black_picture(tmp_path, bag):
    with pytest.raises(VlmError, match='blind'):
        axvlm('ask', bag, '--at', 3)
    assert axvlm('ask', bag, '--at', 3, *params_file(tmp_path, False)).exit_code == 0
    Image.fromarray(BLACK).save(tmp_path / 'black.png')
    assert axvlm('ask', tmp_path / 'black.png').exit_code == 0
