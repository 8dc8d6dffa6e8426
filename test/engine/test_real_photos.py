"""The default model's answers about real photos."""

import json
import re

import pytest

import axvlm_ros

MAN_AT_A_MIRROR, MAN_ON_A_MOTORCYCLE, KITCHEN = 459, 86, 89
SCHEMA = {
    'type': 'object',
    'properties': {
        'people': {'type': 'integer', 'description': 'How many people are visible'},
        'vehicle': {'type': 'boolean', 'description': 'Whether there are any vehicles'},
    },
    'required': ['people', 'vehicle'],
}


@pytest.fixture(scope='module')
def vlm(test_data):
    with axvlm_ros.load() as loaded:
        yield loaded


@pytest.mark.parametrize(
    ('number', 'named', 'fields'),
    [
        (MAN_AT_A_MIRROR, 'man|person', {'people': 1, 'vehicle': False}),
        (MAN_ON_A_MOTORCYCLE, 'man|person', {'people': 1, 'vehicle': True}),
        (KITCHEN, 'stove|oven', {'people': 0, 'vehicle': False}),
    ],
)
def test_a_description_and_a_schema_say_what_is_there(vlm, test_data, number, named, fields):
    photo = test_data / f'coco/images/{number:012}.jpg'
    described = vlm.ask(photo)
    assert re.search(rf'\b({named})\b.*\.$', described.text)
    assert described.finish_reason == 'stop'
    assert json.loads(vlm.ask(photo, json_schema=SCHEMA).text) == fields
