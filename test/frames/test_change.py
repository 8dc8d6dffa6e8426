import itertools

import numpy as np
import pytest

from axvlm_ros.frames.change import Signature, is_unchanged
from test.frames import sensor
from test.frames.sensor import captured, with_digit, with_square, with_tint
from test.frames.videos import encode, played
from test.pictures import ASTRONAUT, CAT, plain

PHOTO = ASTRONAUT[:240, 100:420]
BUSY = np.s_[320:416, 0:128]
CAMERAS = [(0, 0, 'white'), (2, 50, 'white'), (4, 75, 'shot'), (8, 50, 'demosaiced')]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def same(reference, newest):
    return is_unchanged(Signature.of(reference), Signature.of(newest))


def passes(before, after, rng, *camera):
    return same(captured(before, rng, *camera), captured(after, rng, *camera))


@pytest.mark.parametrize('kind', sensor.NOISES)
def test_noise_and_jpeg_are_no_change(rng, kind):
    photo = sensor.resized(ASTRONAUT, (640, 480))
    for sigma in (2, 4, 8):
        frames = [sensor.noisy(photo, rng, sigma, kind) for _ in range(2)]
        for quality in (0, 95, 75, 50):
            assert same(*(sensor.compressed(each, quality) for each in frames)), (sigma, quality)


def test_h264_is_no_change_but_a_digit_in_it_is(rng):
    views = [sensor.noisy(with_digit(PHOTO, digit, 30, 200), rng, 4) for digit in '6668']
    frames = played('h264', encode('h264', views))
    first, *later = (Signature.of(frame, is_video=True) for frame in frames)
    assert [is_unchanged(first, each) for each in later] == [True, True, False]


def test_only_in_video_may_one_block_differ_faintly_from_an_exact_repeat():
    pictures = PHOTO, with_tint(PHOTO, 32, 32, 6, 4)
    assert not same(*pictures)
    assert is_unchanged(*(Signature.of(each, is_video=True) for each in pictures))


def test_at_720p_noise_passes_and_one_digit_does_not(rng):
    six, eight = (with_digit(sensor.resized(ASTRONAUT), digit, 701, 403) for digit in '68')
    reference = captured(six, rng, 8, 50)
    assert same(reference, captured(six, rng, 8, 50))
    assert not same(reference, captured(eight, rng, 8, 50))


@pytest.mark.parametrize('camera', CAMERAS)
@pytest.mark.parametrize(
    'background', [ASTRONAUT[BUSY], plain(128, 128, 96)], ids=['busy', 'plain']
)
def test_every_digit_differs_from_every_other_at_any_alignment(rng, camera, background):
    """A part of a frame stands for all of it, as the windows have the same size in any."""
    alignments = itertools.cycle(itertools.product(range(40, 48), repeat=2))
    for pair in 2 * list(itertools.combinations(range(10), 2)):
        place = next(alignments)
        views = [with_digit(background, digit, *place) for digit in pair]
        assert not passes(*views, rng, *camera), (pair, place)


@pytest.mark.parametrize('camera', [(2, 0), (4, 0), (2, 80), (4, 75)], ids=str)
@pytest.mark.parametrize('colours', sensor.EQUALLY_BRIGHT, ids=str)
def test_a_digit_that_differs_from_its_panel_only_in_colour_is_a_change(rng, camera, colours):
    places = itertools.product(range(40, 44), repeat=2)
    for pair, place in itertools.product(('68', '89', '38', '56', '08', '35'), places):
        views = [sensor.with_coloured_digit(CAT[:96, :128], each, *place, colours) for each in pair]
        assert not passes(*views, rng, *camera), (pair, place)


@pytest.mark.parametrize('camera', CAMERAS)
@pytest.mark.parametrize(
    ('side', 'shift'), [(4, 64), (8, 24), (24, 12), (12, np.array([48, -24, 0]))], ids=str
)
def test_a_small_or_faint_object_is_a_change_even_at_equal_brightness(rng, camera, side, shift):
    picture = CAT[:200, :280]
    for offset in range(4):
        changed = with_tint(picture, 100 + offset, 60 + 3 * offset, side, shift)
        assert not passes(picture, changed, rng, *camera)


@pytest.mark.parametrize('camera', CAMERAS)
def test_an_led_that_changes_only_its_colour_is_a_change(rng, camera):
    for x in range(50, 58):
        red, green = (with_square(PHOTO, x, x, 5, each) for each in ((255, 0, 0), (0, 130, 0)))
        assert not passes(red, green, rng, *camera)


@pytest.mark.parametrize(('height', 'width'), [(96, 128), (99, 131), (102, 134)])
def test_the_corners_count_at_any_size(rng, height, width):
    picture = PHOTO[:height, :width]
    for x, y in itertools.product((0, width - 3), (0, height - 3)):
        assert not passes(picture, with_tint(picture, x, y, 3, 60), rng, 2)


def test_a_clean_camera_shows_fainter_changes_than_a_noisy_one(rng):
    assert not passes(*(with_digit(PHOTO, digit, 30, 200, 32) for digit in '68'), rng, 0.5)


@pytest.mark.parametrize('camera', CAMERAS)
def test_a_change_of_everything_does_not_pass_for_noise(rng, camera):
    assert not passes(PHOTO, sensor.brightened(PHOTO, 6), rng, *camera)
    assert not passes(PHOTO, sensor.shifted(PHOTO, 1), rng, *camera)


def test_a_faint_change_of_a_third_of_the_picture_does_not_pass_for_noise(rng):
    striped = PHOTO.copy()
    for row in range(80):
        striped[row] = sensor.brightened(PHOTO[row], 12 if row % 4 < 2 else -12)
    assert not passes(PHOTO, striped, rng, 1)


def test_three_per_cent_in_one_colour_is_a_change():
    assert not same(plain((200, 200, 200)), plain((200, 200, 209)))


@pytest.mark.parametrize('sigma', [1, 2, 4, 8])
@pytest.mark.parametrize('look', [(0.15, 0), (0.3, 110)], ids=['dark', 'fog'])
def test_a_digit_is_not_lost_in_the_noise_of_a_dim_scene(rng, sigma, look):
    for pair in ('68', '89', '38', '56', '08'):
        views = [sensor.dimmed(with_digit(PHOTO, digit, 30, 200), *look) for digit in pair]
        assert not passes(*views, rng, sigma)


def test_a_dark_scene_or_a_bare_wall_is_unchanged_with_little_noise(rng):
    for picture, sigma in ((sensor.dimmed(PHOTO, 0.15), 1), (plain(128, 320, 240), 4)):
        assert passes(picture, picture, rng, sigma)


def test_in_doubt_it_is_a_change(rng):
    assert not passes(PHOTO, PHOTO, rng, 20)
    assert not passes(PHOTO[:20], PHOTO[:20], rng, 1)
    assert not same(plain(128, 64, 48), plain(128, 63, 48))


@pytest.mark.parametrize('size', [(1, 1), (23, 200), (24, 24), (25, 27)])
def test_pictures_of_any_size_can_be_compared(rng, size):
    picture = sensor.resized(PHOTO, size)
    assert same(picture, picture.copy())
    assert not same(picture, with_tint(picture, 0, 0, 4, 100))
