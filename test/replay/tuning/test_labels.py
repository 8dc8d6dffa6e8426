"""Which checks and frames count, and what is said of the others."""

import numpy as np
import pytest
from PIL import Image

from axvlm_ros.errors import BadRequestError
from test.replay.recordings import image, write_mcap
from test.replay.tuning.gauge import PERSON, VAGUE, items, photo, photos, scene, tune, write_spec

DOOR = 'Is the door open?'
ROBOT = f"""\
/**/vlm:
  ros__parameters:
    cameras: [front, rear]
    camera.front.topic: /front
    camera.rear: {{topic: /rear, rotate: 180}}
    watches: [person, follower]
    watch.person.question: {PERSON}
    watch.follower: {{question: "{PERSON}", camera: rear}}
"""


def counts(item, key='frames'):
    return item[key]['yes'], item[key]['no']


@pytest.fixture
def mixed(tmp_path):
    checks = photos(tmp_path, 2) + photos(tmp_path, 3, 10, question=DOOR)
    return write_spec(tmp_path, checks + photos(tmp_path, 1, 20, question=VAGUE))


@pytest.mark.parametrize(
    'options', [[], ['--question', 'Who?'], ['--question', PERSON, '--question', DOOR]]
)
def test_labels_of_different_questions_are_not_pooled_unasked(mixed, events, options):
    with pytest.raises(BadRequestError, match='3 different questions') as refusal:
        tune(mixed, *options)
    assert f"--labels '{DOOR}'  # checks: 3 yes, 3 no" in str(refusal.value)
    assert not events


@pytest.mark.parametrize('options', [['--labels', 'is the  door open'], ['--question', DOOR]])
def test_one_question_is_picked_and_the_others_are_named(mixed, options):
    [item], said = items(mixed, *options)
    assert (item['question'], item['labels'], counts(item)) == (DOOR, [DOOR], (3, 3))
    assert f"Left out: 4 checks of '{PERSON}'; 2 checks of '{VAGUE}'" in said


def test_wordings_of_one_subject_can_be_pooled_and_are_then_ranked(mixed):
    found, _ = items(mixed, '--labels', PERSON, '--labels', VAGUE)
    assert [(each['question'], counts(each)) for each in found] == [
        (PERSON, (3, 3)),
        (VAGUE, (3, 3)),
    ]


def test_a_mistyped_name_gets_the_nearest(mixed):
    with pytest.raises(BadRequestError, match=f"Did you mean '{DOOR[:-1]}"):
        tune(mixed, '--labels', 'Is the door opened?')


def test_other_kinds_of_check_are_counted_and_their_sources_not_opened(tmp_path):
    others = [
        {'source': 'no.png', 'question': PERSON, 'choices': ['one', 'two'], 'expect': 'one'},
        {'source': 'no.png', 'question': PERSON, 'contains': 'yes'},
        {'source': 'no.png', 'find': 'person', 'expect': True},
    ]
    [item], said = items(write_spec(tmp_path, photos(tmp_path, 2) + others))
    assert counts(item) == (2, 2)
    assert '1 check with choices; 1 check of text or JSON; 1 check with find' in said
    with pytest.raises(BadRequestError, match='3 checks, but none that expects yes or no'):
        tune(write_spec(tmp_path, others))


def test_one_class_is_refused_before_a_model_loads(tmp_path, events):
    with pytest.raises(BadRequestError, match='3 yes and 0 no'):
        tune(write_spec(tmp_path, photos(tmp_path, 3)[:3]))
    assert not events


def test_a_picture_counts_once_and_one_with_both_labels_not_at_all(tmp_path):
    checks = photos(tmp_path, 3)
    (tmp_path / 'copy.png').write_bytes((tmp_path / '0.png').read_bytes())
    more = [checks[0] | {'source': 'copy.png'}, checks[1] | {'expect': False}]
    [item], said = items(write_spec(tmp_path, checks + more))
    assert counts(item) == (2, 3)
    assert '1 label of a picture that has one already' in said
    assert f'1.png is yes in {tmp_path}/spec.yaml:5 and no in {tmp_path}/spec.yaml:23' in said


def test_the_models_own_answers_count_with_a_warning_and_give_way_to_a_persons(tmp_path):
    own = [photo(tmp_path, number, 80, True, model_said='yes') for number in (10, 11)]
    corrected = photo(tmp_path, 11, 80, False, model_said='yes')
    spec = write_spec(tmp_path, [*photos(tmp_path, 2), *own, corrected])
    [item], said = items(spec)
    assert counts(item) == (3, 3)
    assert "1 of 6 frames are the model's own answers, which flatter" in said
    [item], said = items(spec, '--reviewed-only')
    assert counts(item) == (2, 3)
    assert '2 checks that nobody has reviewed' in said
    assert 'flatter' not in said
    with pytest.raises(BadRequestError, match="Every label is still the model's own"):
        tune(write_spec(tmp_path, own), '--reviewed-only')


def test_pictures_that_were_recorded_seconds_apart_are_one_group(tmp_path):
    times = 1.7e9 + np.array([0, 4, 8, 100, 200, 203, 300, 400])
    checks = [
        c | {'recorded_at': float(t)} for c, t in zip(photos(tmp_path, 4), times, strict=True)
    ]
    [item], _ = items(write_spec(tmp_path, checks))
    assert (counts(item), counts(item, 'groups')) == ((4, 4), (2, 3))


def test_missing_blind_and_broken_frames_and_a_loose_span_are_told(tmp_path):
    (folder := tmp_path / 'photos').mkdir()
    photos(folder, 4)
    Image.new('RGB', (64, 48)).save(folder / '1.png')
    (folder / '2.png').write_bytes(b'no picture')
    checks = [
        {'from': 0, 'to': 3, 'question': PERSON, 'expect': True},
        {'from': 4, 'to': 8, 'question': PERSON, 'expect': False, 'min_share': 0.8},
    ]
    [item], said = items(write_spec(tmp_path, checks, source='photos'))
    assert counts(item) == (2, 4)
    assert 'Left out 3 frames as missing, blind or undecodable' in said
    assert 'min_share below 1' in said
    assert all(warning in said for warning in item['warnings'])


def test_the_model_sees_a_roi_and_a_rotation_as_in_a_test(tmp_path):
    checks = []
    for number, percent in enumerate((90, 80, 20, 10)):
        padded = np.pad(np.rot90(scene(number, percent)), ((5, 0), (7, 0), (0, 0)))
        Image.fromarray(padded).save(tmp_path / f'{number}.png')
        keys = {'roi': [7, 5, 24, 33], 'rotate': 90, 'expect': percent > 50}
        checks.append({'source': f'{number}.png', 'question': PERSON, **keys})
    [item], said = items(write_spec(tmp_path, checks))
    assert (item['on_above'], item['off_below']) == (0.6, 0.4)
    assert 'A watch sees the whole frame' in said


def test_a_watch_labels_the_frames_of_its_own_camera_once_a_second(tmp_path):
    frames = []
    for n in range(32):
        rear = np.ascontiguousarray(np.rot90(scene(n, 80 if n < 16 else 20), 2))
        frames += [('/front', n / 4, image(scene(n, 50))), ('/rear', n / 4, image(rear))]
    write_mcap(tmp_path / 'drive.mcap', frames)
    (tmp_path / 'robot.yaml').write_text(ROBOT)
    checks = [
        {'watch': 'follower', 'from': 0, 'to': 3, 'expect': True},
        {'watch': 'follower', 'from': 5, 'to': 7, 'expect': False},
        {'watch': 'follower', 'at': 4, 'expect': 'unknown'},
        {'watch': 'person', 'at': 1, 'expect': False},
    ]
    spec = write_spec(tmp_path, checks, source='drive.mcap')
    [item], said = items(spec, '--params-file', tmp_path / 'robot.yaml', '--labels', 'follower')
    assert (counts(item), counts(item, 'groups')) == ((4, 3), (1, 1))
    assert 'watch.follower.on_above: 0.6\n' in item['yaml']
    assert "1 check expecting unknown; 1 check of the watch 'person'" in said
    assert (item['precision'], item['recall'], item['unsure']) == (None, None, None)
    assert 'the thresholds untested' in said
