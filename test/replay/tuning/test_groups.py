import numpy as np
import pytest
from PIL import Image

from axvlm_ros.frames import as_rgb
from axvlm_ros.frames.thumbnail import make_thumbnail
from axvlm_ros.replay.tuning.groups import Moment, group_frames
from test.pictures import ASTRONAUT, CAT, COFFEE


def views(count):
    return np.random.default_rng(0).integers(0, 256, (count, 24, 32, 3), np.uint8)


def drive(seconds, labels=None, thumbnails=None):
    labels = [True] * len(seconds) if labels is None else labels
    thumbnails = views(len(seconds)) if thumbnails is None else thumbnails
    return group_frames(labels, thumbnails, [[Moment('drive', each)] for each in seconds])


def folder(pictures, labels=None):
    moments = [[Moment('folder', number, is_folder=True)] for number in range(len(pictures))]
    labels = [True] * len(pictures) if labels is None else labels
    return group_frames(labels, [make_thumbnail(each) for each in pictures], moments)


def test_a_gap_or_another_label_makes_another_group():
    groups = drive([0, 1, 2, 3, 4, 30, 31], [True, True, False, False, True, True, True])
    assert groups.numbers.tolist() == [0, 0, 1, 1, 0, 2, 2]


@pytest.mark.parametrize('every', [10, 2, 0.25])
def test_a_long_drive_has_as_many_groups_at_any_rate(every):
    assert len(drive(np.arange(0, 100.1, every))) == 5


def test_a_slow_pan_is_not_chained_into_one_scene():
    wide = np.asarray(Image.fromarray(COFFEE).resize((1500, 240)))
    pan = [make_thumbnail(wide[:, 2 * n : 2 * n + 320]) for n in range(501)]
    assert len(drive(np.arange(501) / 5, thumbnails=pan)) == 5


def test_an_unchanging_scene_is_one_group_through_noise_shake_and_exposure():
    rng, frames = np.random.default_rng(0), []
    for _ in range(12):
        shaken = np.roll(CAT, rng.integers(-1, 2), axis=1)
        noisy = shaken + rng.normal(rng.uniform(-15, 15), 8, CAT.shape)
        frames.append(make_thumbnail(noisy.clip(0, 255).astype(np.uint8)))
    assert len(drive(np.arange(12) * 300, thumbnails=frames)) == 1


def test_visitors_to_a_fixed_camera_are_apart():
    frames = [CAT.copy() for _ in range(4)]
    for number, frame in enumerate(frames):
        frame[100:200, 100 * number :][:, :40] = (0, 0, 255)
    assert len(drive([0, 60, 120, 180], thumbnails=list(map(make_thumbnail, frames)))) == 4


def test_recordings_do_not_share_their_times():
    moments = [[Moment('monday', 0)], [Moment('tuesday', 1)], [Moment('monday', 1)]]
    assert group_frames([True] * 3, views(3), moments).numbers.tolist() == [0, 1, 0]


@pytest.mark.parametrize('step', [40, 4])
def test_a_folder_joins_the_frames_of_a_pan_but_not_other_photos(step):
    pan = [CAT[:, left : left + 300] for left in range(0, 121, step)]
    assert folder([*pan, COFFEE, ASTRONAUT]).numbers.tolist() == [0] * len(pan) + [1, 2]


def test_crops_of_one_picture_are_one_group():
    crops = [make_thumbnail(each) for each in (CAT, COFFEE, ASTRONAUT)]
    assert len(group_frames([True] * 3, crops, [[Moment('folder', 7, is_folder=True)]] * 3)) == 1


def test_a_real_drive_has_few_groups_and_real_photos_have_many(test_data):
    extinguishers = {3, 4, 20, 34, 42, 43, 60, 72, 73, 82, 83}
    files = sorted(test_data.glob('corridor/*.jpg'))
    corridor = folder(list(map(as_rgb, files)), [int(f.stem) in extinguishers for f in files])
    assert 4 <= corridor.count(True) <= 6
    assert corridor.count(False) <= 8
    assert len(folder(list(map(as_rgb, sorted(test_data.glob('coco/images/*')))))) >= 30
