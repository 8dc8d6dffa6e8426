"""Checks of watches, on real bags. The model reads P(yes) from the pixels, so times are exact."""

import itertools
import os
import runpy
import shutil
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import yaml

from axvlm_ros.errors import BadRequestError, DeadlineError, ModelError
from axvlm_ros.replay import executors
from test.dispatch.fakes import PixelVlm, picture
from test.frames import sensor
from test.pictures import ASTRONAUT
from test.replay.commands import axvlm, verdicts
from test.replay.recordings import image, write_mcap
from test.replay.test_reports import Page

EXAMPLE = Path(__file__).parents[2] / 'examples/replay'
RED = {'watches': ['red'], 'watch.red.question': 'Is it red?'}
# P(yes) from each second on. The camera is silent from 8 s, and back at 13.
STORY = {0: 0.1, 2: 0.5, 3: 0.9, 5: 0.5, 7: 0.1, 8: None, 13: 0.9, 15: None}


def camera(topic='/camera', story=STORY):
    """Four frames a second."""
    for step in range(4 * max(story)):
        yes = story[max(second for second in story if second <= step / 4)]
        if yes is not None:
            yield topic, step / 4, image(picture(yes))


@pytest.fixture
def vlm(monkeypatch):
    vlm = PixelVlm()
    monkeypatch.setattr(executors, 'load', lambda *_, **__: nullcontext(vlm))
    return vlm


@pytest.fixture
def check(tmp_path, vlm):
    """Runs `axvlm test` on checks of the watch 'red'; `top` holds further lines of the spec."""
    write_mcap(tmp_path / 'bag', camera(), chunk_size=20_000)

    def check(*checks, top='', parameters=(), options=()):
        lines = ''.join(f'  - {{watch: red, {check}}}\n' for check in checks)
        (tmp_path / 'spec.yaml').write_text(f'bag: bag\nchecks:\n{lines}{top}')
        values = {'vlm': {'ros__parameters': RED | dict(parameters)}}
        (tmp_path / 'robot.yaml').write_text(yaml.safe_dump(values))
        files = (tmp_path / 'spec.yaml', '--params-file', tmp_path / 'robot.yaml')
        return axvlm('test', *files, *options)

    return check


def passed(result):
    return [
        line[:4] == 'PASS' for line in result.stdout.splitlines() if line[:4] in ('PASS', 'FAIL')
    ]


def state_changes(check, **options):
    """Each (time, state) at which the watch changes, from checks of every state at every tick."""
    asked = [(tick / 10, state) for tick in range(148) for state in ('yes', 'no', 'unknown')]
    result = check(*(f'at: {time}, expect: {state}' for time, state in asked), **options)
    held = list(itertools.compress(asked, passed(result)))
    assert len(held) == 148
    return [next(same) for _, same in itertools.groupby(held, lambda each: each[1])]


@pytest.mark.parametrize(
    ('top', 'parameters', 'changes'),
    [
        ('', {}, [0, 3, 7, 9.8, 13]),
        ('', {'watch.red.period': 2}, [0, 4, 8, 9.8, 13]),
        ('', {'watch.red.on_above': 0.4}, [0, 2, 7, 9.8, 13]),
        ('', {'watch.red.off_below': 0.6}, [0, 3, 5, 9.8, 13]),
        ('', {'max_frame_age': 0.5}, [0, 3, 7, 8.3, 13]),
        ('latency: 0.4', {}, [0.4, 3.4, 7.4, 9.8, 13.4]),
    ],
)
def test_the_watch_has_its_period_hysteresis_and_drop_outs(check, top, parameters, changes):
    expected = list(zip(changes, ['no', 'yes', 'no', 'unknown', 'yes'], strict=True))
    before_the_first_answer = [(0, 'unknown')] if top else []
    assert (
        state_changes(check, top=top, parameters=parameters) == before_the_first_answer + expected
    )


def test_a_span_passes_and_fails_where_it_should_and_says_when(check, tmp_path):
    result = check(
        'name: holds, from: 3, to: 6.9, expect: Yes',
        'name: mostly, from: 3, to: 7, min_share: 0.9, expect: true',
        'name: never, from: 2, to: 11, expect: yes',
        options=('--junit', tmp_path / 'junit.xml'),
    )
    assert result.exit_code == 1
    assert verdicts(tmp_path / 'junit.xml') == {'holds': True, 'mostly': True, 'never': False}
    assert [line.strip() for line in result.stdout.splitlines()[4:9]] == [
        "expected yes from the watch 'red'",
        '40 of 91 times held, 100% needed',
        'from 2.000 to 2.900 s: got no, P(yes) = 0.500',
        'from 7.000 to 9.700 s: got no, P(yes) = 0.100',
        "from 9.800 to 11.000 s: got unknown. Camera 'front' (/camera) last sent a frame 2.1 s "
        'ago; max_frame_age is 2.0 s. Check the camera driver.',
    ]


def test_checks_share_one_playback_which_ends_at_the_last_time(check, vlm):
    assert check('at: 1, expect: no', 'at: 4, expect: yes').exit_code == 0
    assert [requests[0].pictures[0][0, 0, 0] for requests in vlm.calls] == [25, 125, 225]


def test_an_unchanged_scene_takes_no_latency(check):
    result = check('at: 3.8, expect: no', 'at: 3.9, expect: yes', top='latency: 0.9')
    assert passed(result) == [True, True]


def test_a_checks_own_latency_wins_and_a_model_slower_than_timeout_is_unknown(check):
    checks = ('from: 0, to: 7, expect: unknown', 'at: 3, latency: 0, expect: yes')
    assert passed(check(*checks, top='latency: 3', parameters={'timeout': 2})) == [True, True]


def test_with_a_latency_captions_delay_a_watch(check):
    checks = ('at: 3.7, expect: yes', 'at: 4.9, expect: yes')
    assert passed(check(*checks, top='latency: 0.7')) == [True, True]
    busy = check(*checks, top='latency: 0.7', parameters={'caption_period': 0.1})
    assert passed(busy) == [False, True]


def test_a_watch_sees_only_its_own_camera_whatever_topic_the_spec_names(check, tmp_path):
    write_mcap(
        tmp_path / 'bag', [*camera('/a', {0: 0.1, 2: None}), *camera('/b', {0: 0.9, 2: None})]
    )
    cameras = {'cameras': ['a', 'b'], 'camera.a.topic': '/a', 'camera.b.topic': '/b'}
    rear = cameras | {'watch.red.camera': 'b'}
    checks = ('at: 1, expect: yes', 'at: 1, topic: /a, expect: no')
    assert passed(check(*checks, top='topic: /a', parameters=rear)) == [True, True]
    assert passed(check('at: 1, expect: yes', top='topic: /b')) == [True]
    with pytest.raises(BadRequestError, match=r'spec.yaml:3: .* no frames on /gone'):
        check(checks[0], top='topic: /a', parameters=rear | {'camera.b.topic': '/gone'})


def test_unknown_does_not_pass_on_what_the_recording_lacks(check, tmp_path):
    result = check('at: 16, expect: yes', 'at: 17, expect: unknown', 'at: 1e9, expect: unknown')
    assert (passed(result), 'The bag is 14.750 s long' in result.stdout) == (
        [True, False, False],
        True,
    )
    os.truncate(tmp_path / 'bag', (tmp_path / 'bag').stat().st_size // 4)
    result = check('from: 0, min_share: 0.01, expect: no', 'at: 12, expect: unknown')
    assert (passed(result), 'cut short' in result.stdout) == ([False, False], True)


@pytest.mark.parametrize('error', [ModelError, BadRequestError, DeadlineError, ZeroDivisionError])
def test_unknown_does_not_pass_on_a_model_that_fails_or_refuses(check, vlm, error):
    vlm.error = error('It takes no pictures.')
    with pytest.raises(ModelError, match='takes no pictures'):
        check('at: 1, expect: unknown')


def test_a_frame_that_cannot_be_decoded_is_unknown(check, tmp_path):
    write_mcap(tmp_path / 'bag', [('/camera', 0, image(picture(0.9)[..., 0]))])
    assert check('at: 0, expect: unknown').exit_code == 0


def test_a_time_far_past_the_end_is_reported_without_a_plot(check, tmp_path):
    options = ('--html', tmp_path / 'report.html')
    assert passed(check('at: 1, expect: no', 'at: 1e18, expect: no', options=options)) == [
        True,
        False,
    ]
    assert len(Page(tmp_path / 'report.html').all('svg')) == 1


def test_a_camera_that_is_not_the_parameters_own_is_named(check, caplog):
    assert check('at: 1, expect: no', parameters={'camera.front.topic': '/front'}).exit_code == 0
    assert 'the bag has no /front; using /camera' in caplog.text
    with pytest.raises(BadRequestError, match="The spec names the camera 'zz'"):
        check('at: 1, expect: no', top='camera: zz')


def test_a_playback_of_over_a_day_is_refused(check, tmp_path):
    write_mcap(tmp_path / 'bag', [('/odd', 0, None), ('/camera', 1e6, image(picture()))])
    with pytest.raises(BadRequestError, match=r'spec.yaml:3: .*86,400 s at most'):
        check('at: 1e6, expect: no')


@pytest.mark.parametrize(
    ('text', 'parameters', 'words'),
    [
        ('at: 1, expect: no', {'watches': []}, "no watch 'red'. Give the --params-file"),
        ('at: 1, expect: no', {'watches': 'rad', 'watch.rad.question': 'a'}, "Did you mean 'rad'"),
        ('at: 1', {}, "no 'expect'; give yes, no or unknown"),
        ('at: 1, expect: maybe', {}, 'a watch is yes, no or unknown'),
        ('expect: no', {}, 'the check has no time'),
        ('at: 1, expect: no, question: Red', {}, "'question' does not go with 'watch'"),
        ('at: 1, expect: no, min_confidence: 1', {}, "'min_confidence' does not go with 'watch'"),
        ('at: 1, expect: no, latency: 300ms', {}, "'latency' is '300ms'; write a plain number"),
    ],
)
def test_a_mistake_is_named_with_its_line_before_the_model_runs(
    check, vlm, text, parameters, words
):
    with pytest.raises(BadRequestError, match=f'spec.yaml:3: .*{words}'):
        check(text, parameters=parameters)
    assert vlm.calls == []


def test_the_report_plots_state_probability_and_thresholds(check, tmp_path):
    check('from: 3, to: 9.9, expect: yes', options=('--html', tmp_path / 'report.html'))
    page = Page(tmp_path / 'report.html')
    assert [(band['class'], band['style']) for band in page.all('span') if 'style' in band] == [
        ('passed', 'left: 30.00%; width: 40.00%'),
        ('failed', 'left: 70.00%; width: 30.00%'),
        ('no', 'left: 0.00%; width: 30.00%'),
        ('yes', 'left: 30.00%; width: 40.00%'),
        ('no', 'left: 70.00%; width: 28.00%'),
        ('unknown', 'left: 98.00%; width: 2.00%'),
    ]
    heights = [90, 90, 50, 10, 10, 50, 50, 90, 90, 90]
    assert [point['cy'] for point in page.all('circle')] == [f'{y}.00%' for y in heights]
    dashed = [line['y1'] for line in page.all('line') if line.get('class') == 'threshold']
    assert dashed == ['70.00%', '30.00%']
    assert (len(page.all('figure')), len(page.all('img'))) == (4, 3)


def test_the_example_passes_with_real_weights_and_fails_when_turned_round(tmp_path, seen):
    folder = shutil.copytree(EXAMPLE, tmp_path / 'replay', ignore=shutil.ignore_patterns('*.mcap'))
    runpy.run_path(folder / 'record_tour.py', run_name='__main__')
    spec = folder / 'watch.yaml'
    spec.write_text(spec.read_text() + '  - {watch: cat, from: 1, to: 2, expect: no}\n')
    result = axvlm('test', spec, '--params-file', folder / 'robot.yaml')
    assert passed(result) == [True, True, True, False]


def test_a_watch_on_a_noisy_bag_skips_the_noise_but_not_a_digit(check, vlm, tmp_path):
    rng, view = np.random.default_rng(0), sensor.resized(ASTRONAUT, (160, 120))
    frames = [sensor.noisy(sensor.with_digit(view, d, 120, 20), rng, 4) for d in '666888']
    write_mcap(tmp_path / 'bag', [('/camera', n, image(each)) for n, each in enumerate(frames)])
    check('at: 5, expect: yes')
    assert np.array_equal([calls[0].pictures[0] for calls in vlm.calls], frames[::3])
