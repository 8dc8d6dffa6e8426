"""The verb: its ranking, its models and its outputs."""

import base64
import io
import re
from contextlib import closing, nullcontext

import numpy as np
import pytest
from PIL import Image

from axvlm_ros.dispatch import Settings, read_params_file
from axvlm_ros.dispatch.listener import Listener
from axvlm_ros.errors import BadRequestError, ModelError
from axvlm_ros.frames.messages import image_message
from axvlm_ros.replay import executors
from axvlm_ros.replay.simulation import Simulation
from axvlm_ros.replay.tuning import ranking
from axvlm_ros.replay.tuning.thresholds import OFF, ON, states_of
from test.backends.server.scripted import ScriptedServer, answer
from test.engine.toy import toy
from test.replay.tuning.gauge import (
    INVERTED,
    PATCHY,
    PERSON,
    REFUSED,
    VAGUE,
    Gauge,
    items,
    photo,
    photos,
    scene,
    tune,
    write_spec,
)

HOSTILE = 'Is "y": <b>#1</b> [bold]\\n 人\x1b[2J\n{a}?'


@pytest.fixture
def spec(tmp_path):
    return write_spec(tmp_path, photos(tmp_path))


def asking(*questions):
    return [word for question in questions for word in ('--question', question)]


def readings(settings, vlm, pictures):
    """What the node's first watch says of each picture in turn."""
    with closing(Simulation(settings, vlm, Listener())) as simulation:
        for number, picture in enumerate(pictures):
            simulation.receive(number, 'front', image_message(picture))
            simulation.run_until(number + 0.5)
            yield simulation.runtime.watches.by_name[settings.watches[0]].reading


def test_the_best_wording_is_first_and_useless_ones_are_called_so(spec):
    (best, vague, inverted), said = items(spec, *asking(INVERTED, VAGUE, PERSON, PERSON))
    assert (best['question'], best['model']) == (PERSON, Settings.model)
    assert (best['on_above'], best['off_below']) == (0.6, 0.4)
    assert [best[key] for key in ('auc', 'precision', 'recall', 'unsure')] == [1, 1, 1, 0]
    assert best['warnings'] == []
    assert (vague['auc'], vague['precision'], vague['unsure']) == (0.5, None, 1)
    assert f"Number 2, '{VAGUE}': On these labels it is no better than chance" in said
    assert 'inverted' in inverted['warnings'][0]
    assert (vague['yaml'], inverted['yaml'], inverted['tied_with_best']) == (None, None, False)


def test_wordings_that_cannot_be_told_apart_and_few_labels_are_told(tmp_path):
    found, said = items(write_spec(tmp_path, photos(tmp_path, 4)), *asking(PERSON, 'Anybody?'))
    assert [item['tied_with_best'] for item in found] == [True, True]
    assert 'cannot tell number 1 from 2:' in said
    assert 'Too few labels: 4 independent groups of yes and 4 of no' in said


def test_a_wording_that_would_never_turn_on_gets_no_parameters(tmp_path):
    checks = [photo(tmp_path, n, 10 if 30 <= n < 45 else 90, n < 30) for n in range(60)]
    [item], said = items(write_spec(tmp_path, checks))
    assert (item['auc'], item['recall'], item['yaml']) == (0.75, 0, None)
    assert 'never turn on' in said


def test_frames_that_record_picked_get_a_warning_and_a_folder_stands_for_its_spec(tmp_path):
    write_spec(tmp_path, photos(tmp_path, kept_by='--changes'))
    assert '24 of 24 frames were picked by `axvlm record --changes`' in items(tmp_path)[1]


def test_photos_that_look_alike_can_be_declared_independent(tmp_path):
    spec = write_spec(tmp_path, photos(tmp_path))
    for file in tmp_path.glob('*.png'):
        picture = np.asarray(Image.open(file))
        white = np.pad(picture, ((0, 100), (0, 100), (0, 0)), constant_values=255)
        Image.fromarray(white).save(file)
    [joined], said = items(spec)
    assert (joined['groups'], 'give --independent' in said) == ({'yes': 1, 'no': 1}, True)
    assert items(spec, '--independent')[0][0]['groups'] == {'yes': 12, 'no': 12}


@pytest.mark.parametrize('section', ['/robot1/eyes', '/**', '/robot1/vlm'])
def test_the_parameters_go_under_the_section_that_was_read(spec, tmp_path, section):
    (params := tmp_path / 'robot.yaml').write_text(f'{section}: {{ros__parameters: {{seed: 1}}}}')
    [item], _ = items(spec, '--params-file', params)
    assert f'\n{section}:\n' in item['yaml']


def test_wordings_share_an_encoding_and_get_the_probabilities_of_a_watch(tmp_path, monkeypatch):
    vlm, scores = toy(), []
    monkeypatch.setattr(executors, 'load', lambda *_, **__: nullcontext(vlm))
    monkeypatch.setattr(ranking, 'evaluate', lambda own, _: scores.append(own))
    with pytest.raises(ModelError):
        tune(write_spec(tmp_path, photos(tmp_path, 2)), *asking(PERSON, VAGUE, INVERTED))
    assert (vlm.family.encoded, len(scores)) == (4, 3)
    pictures = [np.asarray(Image.open(tmp_path / f'{number}.png')) for number in range(4)]
    for own in scores:
        settings = Settings.read({'watches': ['a'], 'watch.a.question': own.question})
        watched = [reading.probability for reading in readings(settings, vlm, pictures)]
        assert own.probabilities == pytest.approx(watched, rel=1e-9, abs=0)


def test_a_watch_with_the_pasted_parameters_decides_as_judged(spec, tmp_path, events):
    printed = tune(spec, '--model', 'y', *asking(HOSTILE)).stdout
    assert '\x1b' not in printed
    (pasted := tmp_path / 'pasted.yaml').write_text(printed[printed.index('# Number 1') :])
    settings = Settings.read(read_params_file(pasted))
    watch = settings.watch['tuned']
    assert (settings.model, watch.question) == ('y', HOSTILE)
    percents = np.array([60, 61, 41, 40])
    pictures = [scene(number, percent) for number, percent in enumerate(percents)]
    states = [reading.state for reading in readings(settings, Gauge('y', events), pictures)]
    assert states == [False, True, True, False]
    judged = states_of(watch.thresholds, percents / 100)
    assert judged.tolist() == [0, ON, 0, OFF]


def test_a_new_watch_joins_those_of_the_node_on_the_labels_camera(tmp_path):
    robot = {'cameras': ['front', 'rear'], 'watches': ['tuned'], 'watch.tuned.question': 'Wet?'}
    (params := tmp_path / 'robot.yaml').write_text(f'/one/vlm: {{ros__parameters: {robot}}}')
    spec = write_spec(tmp_path, photos(tmp_path, 2), camera='rear')
    [item], _ = items(spec, '--params-file', params, '--node', '/one/vlm')
    params.write_text(item['yaml'])
    watches = Settings.read(robot | read_params_file(params, '/one/vlm')).watch
    assert [(w.question, w.camera) for w in watches.values()] == [('Wet?', ''), (PERSON, 'rear')]


def test_models_take_turns_and_one_that_fails_loses_no_other(spec, events):
    models = ['one', 'absent', 'dies', 'two']
    found, said = items(spec, *(f'--model={model}' for model in models), status=2)
    assert events == [f'{verb} {m}' for m in ('one', 'dies', 'two') for verb in ('load', 'close')]
    assert [(item['model'], item['on_above']) for item in found] == [
        ('one', 0.6),
        ('two', 0.6),
        ('absent', None),
        ('dies', None),
    ]
    assert found[0].keys() == found[3].keys()
    assert 'The model broke.' in found[3]['error']
    assert f"absent has no result for '{PERSON}'. There is no such model." in said


def test_a_server_without_probabilities_is_dropped_early_and_keeps_its_key(spec, tmp_path):
    with ScriptedServer() as server:
        server.replies = [answer('Yes')]
        url = server.url.replace('//', '//me:secret@')
        options = ['--model', url, '--model', 'local', '--html', tmp_path / 'report.html']
        (local, served), said = items(spec, *options, status=2)
    assert (local['auc'], served['auc']) == (1, None)
    assert 'gave no probability' in served['error']
    assert len([seen for seen in server.seen if seen.body]) < 24
    assert 'secret' not in f'{served}{said}{(tmp_path / "report.html").read_text()}'


def test_a_refused_wording_and_a_missing_probability_lose_nothing_else(spec):
    (whole, patchy, refused), _ = items(spec, *asking(REFUSED, PATCHY, PERSON), status=2)
    assert (whole['recall'], patchy['recall']) == (1, pytest.approx(11 / 12))
    assert 'no probability for 1 frame, counted as unsure' in patchy['warnings'][0]
    assert refused['error'] == 'The prompt is too long.'


def test_an_interrupted_run_reports_the_finished_models_beside_an_earlier_report(spec, tmp_path):
    (report := tmp_path / 'report.html').write_text('earlier')
    ended = tune(spec, '--model', 'one', '--model', 'interrupted', '--html', report)
    assert ended.exit_code == 130
    assert 'watch.tuned.on_above: 0.6' in ended.stdout
    assert report.read_text() == 'earlier'
    assert 'Incomplete: 1 wording' in (tmp_path / 'report.incomplete.html').read_text()


def test_the_table_fits_80_columns(spec):
    models = ['--model', 'HuggingFaceTB/SmolVLM2-500M-Video-Instruct', '--model', 'other']
    lines = tune(spec, *models, *asking(PERSON, 'Is there ' + 'a very ' * 12 + 'tall person?'))
    table = lines.stdout.partition('# Number 1')[0].splitlines()
    assert max(map(len, table)) <= 80
    first = table.index(f'1 {PERSON}  [SmolVLM2-500M-Video-Instruct]')
    assert table[first - 1].split() == ['AUC', 'Precision', 'Recall', 'Unsure', 'On', 'Off']
    assert re.split('  +', table[first + 1].strip()) == [
        *('1.00 (0.83-1.00)', '100% (75-100)', '100% (69-100)', '0% (0-18)', '0.60', '0.40')
    ]


def test_the_report_plots_every_frame_and_shows_the_worst_mistakes_first(tmp_path):
    wrong = [photo(tmp_path, 30, 12, True), photo(tmp_path, 31, 99, False)]
    spec, report = write_spec(tmp_path, photos(tmp_path) + wrong), tmp_path / 'report.html'
    tune(spec, '--html', report, *asking(HOSTILE))
    page = report.read_text()
    assert '<b>#1' not in page
    assert not re.search('<script|https?:', page)
    dots = re.findall(r'<circle class="(\w+)" cx="([\d.]+)%"', page)
    assert [style for style, _ in dots].count('passed') == 24
    on_x, off_x = map(float, re.findall(r'class="threshold" x1="([\d.]+)%"', page))
    assert [sum(float(x) > cut for _, x in dots) for cut in (on_x, off_x)] == [13, 13]
    cards = re.findall(r'<img alt="(.*?)".*?base64,(.*?)">.*?<b>(.*?)</b>', page, re.DOTALL)
    assert [(name, title) for name, _, title in cards] == [
        ('31.png', 'False alarm'),
        ('30.png', 'Missed'),
    ]
    shown = np.asarray(Image.open(io.BytesIO(base64.b64decode(cards[0][1]))), int)
    assert np.abs(shown - scene(31, 99)).mean() < 15


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        (['--html', 'spec.yaml'], 'would change'),
        (['--html', '0.png'], 'would change'),
        (['--question', ' '], 'is empty'),
        (['--question', 'a' * 9000], '9,?000'),
        (['--model', ''], 'is empty'),
    ],
)
def test_bad_options_are_refused_before_a_model_loads(spec, events, monkeypatch, options, message):
    monkeypatch.chdir(spec.parent)
    with pytest.raises(BadRequestError, match=message):
        tune(spec, *options)
    assert not events
