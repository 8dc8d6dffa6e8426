"""Structured answers: the same facts, asked with `json_schema` in the ways that users write.

A count of people must be 0 for nobody and above 0 for somebody. A boolean asks for a vehicle, an
animal or a person. The enum has the photo's largest object and three absent ones.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from accuracy_decisions import cases
from accuracy_photos import Photo, Show, tally

import axvlm_ros
from axvlm_ros.engine import DEFAULT_QUESTION

COLUMNS = ['Fields are', 'Nobody', 'Somebody', 'True', 'False', 'Enum']
PERSON = {'person'}
VEHICLE = {'bicycle', 'car', 'motorcycle', 'airplane', 'bus', 'train', 'truck', 'boat'}
ANIMAL = {'bird', 'cat', 'dog', 'horse', 'sheep', 'cow', 'elephant', 'bear', 'zebra', 'giraffe'}


class Field(NamedTuple):
    name: str
    """Empty for the value of a schema that is no object."""
    kind: str
    """'integer', 'boolean' or 'enum'."""
    about: set[str]
    description: str = ''


class Form(NamedTuple):
    question: str
    fields: list[Field]


# fmt: off
PHRASINGS = {
    'noun phrases': [Form(DEFAULT_QUESTION, [
        Field('people', 'integer', PERSON, 'Number of people in the picture'),
        Field('vehicle', 'boolean', VEHICLE, 'A vehicle of any kind'),
        Field('animal', 'boolean', ANIMAL, 'Presence of an animal'),
        Field('subject', 'enum', set(), 'The main object in the picture'),
    ])],
    'questions': [Form('Describe the scene.', [
        Field('n', 'integer', PERSON, 'How many people are there?'),
        Field('v', 'boolean', VEHICLE, 'Is there a vehicle?'),
        Field('p', 'boolean', PERSON, 'Can you see a person?'),
        Field('o', 'enum', set(), 'What is the largest thing?'),
    ])],
    'statements': [Form('Fill in the report.', [
        Field('vehicle', 'boolean', VEHICLE, 'Whether a vehicle is visible'),
        Field('animal', 'boolean', ANIMAL, 'True if there is an animal in the image, else false.'),
        Field('occupied', 'boolean', PERSON, 'At least one person is present.'),
        Field('people', 'integer', PERSON, 'How many people are visible; 0 if there are none'),
    ])],
    'names alone': [Form('What do you see?', [
        Field('person_count', 'integer', PERSON),
        Field('hasVehicle', 'boolean', VEHICLE),
        Field('is_person_present', 'boolean', PERSON),
        Field('animal', 'boolean', ANIMAL),
        Field('main_object', 'enum', set()),
    ])],
    'the question': [
        Form('How many people are in front of me?', [Field('count', 'integer', PERSON)]),
        Form('Count the people.', [Field('', 'integer', PERSON)]),
        Form('Is there a vehicle?', [Field('answer', 'boolean', VEHICLE)]),
        Form('Is there an animal in the picture?', [Field('', 'boolean', ANIMAL)]),
        Form(DEFAULT_QUESTION, [Field('', 'enum', set())]),
    ],
}
# fmt: on


def score(vlm: axvlm_ros.Vlm, photos: list[Photo], show: Show) -> list[list[str]]:
    choices = {case.photo.path: case.choices for case in cases(photos)}
    outcomes: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for photo in photos:
        for phrasing, forms in PHRASINGS.items():
            for form in forms:
                schema = _schema(form.fields, choices.get(photo.path, ['street', 'room']))
                text, values = _ask(vlm, photo, form.question, schema)
                judged = list(_judge(photo, form.fields, values))
                for column, is_right in judged:
                    outcomes[phrasing, column].append(is_right)
                    outcomes['all', column].append(is_right)
                wrong = ', '.join(column for column, is_right in judged if not is_right)
                show(photo, f'{form.question} {text}' + (f' [wrong: {wrong}]' if wrong else ''))
    return [
        [phrasing, *(tally(outcomes[phrasing, column]) for column in COLUMNS[1:])]
        for phrasing in [*PHRASINGS, 'all']
    ]


def _schema(fields: list[Field], choices: list[str]) -> dict[str, Any]:
    properties = {
        field.name: ({'enum': choices} if field.kind == 'enum' else {'type': field.kind})
        | ({'description': field.description} if field.description else {})
        for field in fields
    }
    return properties.get('') or {
        'type': 'object',
        'properties': properties,
        'required': list(properties),
        'additionalProperties': False,
    }


def _ask(vlm: axvlm_ros.Vlm, photo: Photo, question: str, schema: Any) -> tuple[str, Any]:
    """The answer's text, and its values by field name. One that fails has none, and is wrong."""
    try:
        text = vlm.ask(photo.path, question, json_schema=schema).text
    except axvlm_ros.VlmError as error:
        return str(error), {}
    value = json.loads(text)
    return text, value if isinstance(value, dict) else {'': value}


def _judge(photo: Photo, fields: list[Field], values: Any) -> Iterator[tuple[str, bool]]:
    """The column of each field that the labels settle, and whether its value is right."""
    for field in fields:
        value, shown = values.get(field.name), photo.shows(field.about)
        if field.kind == 'enum':
            if photo.large:
                yield 'Enum', value == photo.large[0]
        elif shown is not None and field.kind == 'integer':
            yield ('Somebody', (value or 0) > 0) if shown else ('Nobody', value == 0)
        elif shown is not None:
            yield str(shown), value is shown
