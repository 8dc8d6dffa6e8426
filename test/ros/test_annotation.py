import math
import shutil
import subprocess
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from axvlm_ros.engine import Answer, Region, Roi, Sighting
from axvlm_ros.ros import fonts
from axvlm_ros.ros.annotation import annotate, annotate_sightings, wrap

FRAME = np.zeros((300, 800, 3), np.uint8)


def require_font(script):
    """Asks fontconfig itself, so that a fault in our own look-up cannot skip the test."""
    charset = ' '.join(f'{ord(character):x}' for character in script)
    if not shutil.which('fc-list') or not subprocess.check_output(
        ['fc-list', f':charset={charset}']
    ):
        pytest.skip(f'No system font has {script}; install fontconfig and fonts-wqy-microhei')


def drawn(**fields):
    return np.asarray(Image.open(BytesIO(annotate(FRAME, Answer(**fields)))))


@pytest.mark.parametrize('letters', ['门墙', 'ねこ', '문벽', 'жщ', 'éñ'])
def test_different_letters_are_not_the_same_empty_box(letters):
    require_font(letters)
    for place in (
        lambda text: {'text': f'A {text}'},
        lambda text: {'question': text},
        lambda text: {'regions': (Region(text, Roi(10, 10, 200, 100)),)},
    ):
        assert not np.array_equal(*(drawn(**place(letter)) for letter in letters))


def test_a_line_without_spaces_wraps_inside_the_picture():
    require_font('门')
    ink = drawn(text='门' * 100).max(axis=2) > 128
    assert not ink[:, -5:].any()
    assert ink[:, -40:].any()
    assert wrap('门' * 100, size=20, width=780, max_lines=4) == ['门' * 39, '门' * 39, '门' * 22]


def test_a_sighting_shows_its_label_score_and_distance_even_at_the_edge():
    cup = Sighting('cup', 0.9, Roi(780, 20, 20, 20), distance=1.5)
    variants = [{}, {'label': 'cap'}, {'score': 0.6}, {'distance': 2.5}, {'distance': math.nan}]
    pictures = {annotate_sightings(FRAME, [replace(cup, **each)], '') for each in variants}
    assert len(pictures) == len(variants)


def test_words_stay_whole_and_a_long_text_ends_in_an_ellipsis():
    lines = wrap('a cat sits\nby the door ' * 1000, size=20, width=400, max_lines=3)
    assert len(lines) == 3
    assert lines[-1].endswith('...')
    assert set(' '.join(lines).rstrip('.').split()) == {'a', 'cat', 'sits', 'by', 'the', 'door'}


def test_without_fontconfig_the_text_is_still_drawn_and_the_log_has_the_remedy(
    monkeypatch, caplog, request
):
    monkeypatch.setenv('PATH', '')
    for cached in (fonts.system_fonts, fonts._first_font_with, fonts._warn_of_missing_font):
        cached.cache_clear()
        request.addfinalizer(cached.cache_clear)
    assert drawn(text='A door: 门').max() > 128
    assert 'Install fontconfig' in caplog.text
