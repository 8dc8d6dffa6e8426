"""Evidence as a subscriber gets it."""

from io import BytesIO
from types import SimpleNamespace

from PIL import Image

from axvlm_ros.dispatch import Scene, Settings
from axvlm_ros.dispatch.evidence import Evidence
from axvlm_ros.engine import Answer, Roi, Sighting
from axvlm_ros.replay.spec import read_spec
from test.replay.patches import patch

SETTINGS = Settings()


def scene(picture=None, rotate=0, roi=Roi(), kind='png'):  # noqa: B008
    file = BytesIO()
    Image.fromarray(patch('red') if picture is None else picture).save(file, kind)
    return Scene([SimpleNamespace(format=kind, data=file.getvalue())], 'front', rotate, roi)


def said(text='It is red.', question='What is it?', *, seen=None, **fields):
    answer = Answer(camera='front', question=question, text=text, finish_reason='stop')
    return Evidence(answer, 'ask', seen or scene(), **{'max_tokens': 96} | fields)


def decided(odds=None, question='Is it red?', *, seen=None, route='ask', **fields):
    """`odds` are the probabilities by choice; with none, it is a sure yes."""
    odds = odds or {'yes': 0.9, 'no': 0.1}
    text = max(odds, key=odds.get)
    choice = text if odds[text] >= 0.6 else ''
    answer = Answer(
        camera='front', question=question, text=text, choice=choice, choices=tuple(odds),
        probabilities=tuple(odds.values()),
    )  # fmt: skip
    fields = {'yes_no': tuple(odds) == ('yes', 'no'), 'unsure': not choice} | fields
    return Evidence(answer, route, seen or scene(), **fields)


def found(things, labels, *, seen=None, min_score=0.5):
    sightings = tuple(Sighting(label, 0.75, Roi(1, 2, 3, 4)) for label in labels)
    fields = {'things': tuple(things), 'sightings': sightings, 'min_score': min_score}
    return Evidence(Answer(camera='front'), 'find', seen or scene(), **fields)


def checks_in(folder):
    return read_spec(folder / 'spec.yaml', SETTINGS).checks
