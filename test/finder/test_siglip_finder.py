"""The finder with its real weights, on real photos; and what it does when it cannot load."""

import json
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

import axvlm_ros
from axvlm_ros.engine import Cancel, Options
from axvlm_ros.errors import ModelError, NotReadyError
from axvlm_ros.finder.siglip_finder import SiglipFinder
from axvlm_ros.frames import as_rgb
from test.backends.server.scripted import ScriptedServer
from test.finder.tiny import write_tiny_siglip
from test.pictures import ASTRONAUT, CAT, COFFEE, plain

SIDE = 200


def on_a_wall(picture, corners):
    """Unevenly lit, and with a sensor's noise."""
    lit = plain((200, 190, 150), 640, 480) * np.linspace(0.6, 1, 640)[:, None]
    wall = (lit + np.random.default_rng(0).normal(0, 4, lit.shape)).astype(np.uint8)
    for x, y in corners:
        wall[y : y + SIDE, x : x + SIDE] = Image.fromarray(picture).resize((SIDE, SIDE))
    return wall


def is_centred_in(roi, x, y, width, height):
    return (
        x <= roi.x_offset + roi.width / 2 <= x + width
        and y <= roi.y_offset + roi.height / 2 <= y + height
    )


def find(finder, picture, *things):
    return finder.find(picture, things, 0.5, Cancel())


def test_many_things_are_found_in_one_picture_and_absent_ones_are_not(real_finder):
    sightings = find(real_finder, COFFEE, 'elephant', 'spoon', 'cup', 'person', 'bicycle')
    assert sorted(each.label for each in sightings) == ['cup', 'spoon']
    assert sightings[0].score >= sightings[1].score
    boxes = {'cup': (170, 15, 240, 290), 'spoon': (320, 60, 110, 270)}
    assert all(is_centred_in(each.roi, *boxes[each.label]) for each in sightings)


@pytest.mark.parametrize('corners', [[(330, 200)], [(40, 140), (400, 140)]])
@pytest.mark.parametrize(('name', 'picture'), [('cat', CAT), ('cup', COFFEE)], ids=['cat', 'cup'])
def test_each_of_a_kind_is_one_sighting_and_a_bare_wall_is_none(
    real_finder, name, picture, corners
):
    sightings = find(real_finder, on_a_wall(picture, corners), name)
    assert len(sightings) == len(corners)
    for corner in corners:
        assert any(is_centred_in(each.core, *corner, SIDE, SIDE) for each in sightings)


def test_a_person_is_found_by_any_of_the_usual_words(real_finder):
    words = ['person', 'Person', 'a person', 'people', 'someone']
    sightings = find(real_finder, ASTRONAUT, *words)
    assert sorted(each.label for each in sightings) == sorted(words)
    assert len({each.roi for each in sightings}) == 1


def test_labelled_photos_meet_the_targets(real_finder, test_data):
    photos = json.loads((test_data / 'coco/labels.json').read_text())
    names = sorted({thing['name'] for photo in photos for thing in photo['objects']})
    centred, false_alarms = [], []
    for photo in photos:
        sightings = find(real_finder, as_rgb(test_data / 'coco' / photo['file']), *names)
        best = {each.label: each.roi for each in reversed(sightings)}
        for name in names:
            truth = [thing for thing in photo['objects'] if thing['name'] == name]
            if not truth:
                false_alarms.append(name in best)
            elif 0.015 <= max(thing['area_fraction'] for thing in truth) <= 0.25:
                boxes = (thing['bbox_xywh'] for thing in truth if name in best)
                centred.append(any(is_centred_in(best[name], *box) for box in boxes))
    assert np.mean(centred) >= 0.7
    assert np.mean(false_alarms) <= 0.05


def test_with_no_things_the_model_names_them(small_vlm):
    labels = [sighting.label for sighting in small_vlm.find(COFFEE)]
    assert any('cup' in label for label in labels)
    assert not any('image' in label for label in labels)


def test_a_served_model_locates_without_asking_its_server():
    with ScriptedServer() as server, axvlm_ros.load(server.url) as vlm:
        [region] = vlm.ask(on_a_wall(CAT, [(40, 140)]), 'Where is the cat?', locate=True).regions
        assert not any(request.body for request in server.seen)
    assert region.label == 'cat'
    assert is_centred_in(region.roi, 40, 140, SIDE, SIDE)
    with pytest.raises(NotReadyError, match='closed'):
        vlm.find(CAT, ['cat'])


def test_a_model_that_finds_nothing_imports_nothing_of_the_finders_model():
    with ScriptedServer() as server:
        program = (
            f'import sys, axvlm_ros; vlm = axvlm_ros.load({server.url!r}); vlm.ask(None); '
            "assert vlm.finder.status() == '' and 'onnxruntime' not in sys.modules"
        )
        subprocess.run([sys.executable, '-c', program], check=True)


@pytest.mark.parametrize(
    ('file', 'content', 'message'),
    [
        ('config.json', b'{"model_type": "clip"}', "type 'clip'.*SigLIP 2 of fixed resolution"),
        ('tokenizer.json', b'{', 'Cannot read the tokenizer'),
        ('tokenizer.model', b'garbage', 'tokenizer.model is cut short or damaged'),
        ('model.safetensors', b'garbage!' * 9, 'model.safetensors is cut short or damaged'),
    ],
)
def test_a_broken_model_is_explained(tmp_path, monkeypatch, file, content, message):
    monkeypatch.setenv('AXVLM_CACHE', str(tmp_path / 'cache'))
    write_tiny_siglip(tmp_path)
    (tmp_path / file).write_bytes(content)
    with closing(SiglipFinder(Options(finder_model=str(tmp_path)))) as finder:
        for call in (lambda: find(finder, CAT, 'cat'), finder.status):
            with pytest.raises(ModelError, match=f'The finder did not load.*{message}'):
                call()


def test_a_wrong_name_says_which_option_to_set():
    with pytest.raises(
        ModelError,
        match=r'^The finder did not load\. The model .* is no folder here\. Set finder_model to',
    ):
        find(SiglipFinder(Options(finder_model='/no/such/folder')), CAT, 'cat')
