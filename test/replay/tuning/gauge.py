"""A model that reads its probability off the picture, and `axvlm tune` in this process."""

import json

import numpy as np
import yaml
from PIL import Image
from typer.testing import CliRunner

from axvlm_ros.cli.main import app
from axvlm_ros.engine import Answer, Usage, Vlm
from axvlm_ros.errors import BadRequestError, ModelError

PERSON, VAGUE, INVERTED = 'Is there a person?', 'Is anyone there?', 'Is the room empty?'
REFUSED, PATCHY = 'Is this too long?', 'Is there sometimes a probability?'


def scene(number, percent):
    """Each number is another scene, in other colours. The top left pixel is the probability."""
    rng = np.random.default_rng(number)
    picture = rng.integers(0, 256, (2, 3, 3), np.uint8).repeat(12, 0).repeat(11, 1)
    picture[0, 0] = percent
    return picture


class Gauge(Vlm):
    """`events` gets each load and close. The model 'dies' fails at its third frame."""

    def __init__(self, name, events):
        if name == 'absent':
            raise ModelError('There is no such model.')
        self.facts, self._name, self._events, self._frames = {}, name, events, 0
        events.append(f'load {name}')

    def decide(self, requests, cancel):
        self._frames += 1
        if self._name == 'dies' and self._frames == 3:
            raise ModelError('The model broke.')
        if self._name == 'interrupted':
            raise KeyboardInterrupt
        return [self._answer(request) for request in requests]

    def _answer(self, request):
        [picture] = request.pictures
        percent = int(picture[0, 0, 0])
        if request.question == REFUSED:
            raise BadRequestError('The prompt is too long.')
        if request.question == PATCHY and percent == 90:
            return Answer(question=PATCHY, text='yes', choice='yes', choices=('yes', 'no'))
        others = {VAGUE: 0.5, INVERTED: 1 - percent / 100}
        probability = others.get(request.question, percent / 100)
        return Answer.decided(request, [probability, 1 - probability], Usage())

    def generate(self, request, cancel):
        raise NotImplementedError

    def forget(self):
        pass

    def close(self):
        self._events.append(f'close {self._name}')


def photo(folder, number, percent, expect, question=PERSON, **keys):
    """Saves a scene; its check."""
    Image.fromarray(scene(number, percent)).save(folder / f'{number}.png')
    return {'source': f'{number}.png', 'question': question, 'expect': expect, **keys}


def photos(folder, count=12, start=0, **keys):
    """That many of each class: yes from 90% down, and no from 10% up."""
    yes = [photo(folder, start + n, 90 - n, True, **keys) for n in range(count)]
    return yes + [photo(folder, start + count + n, 10 + n, False, **keys) for n in range(count)]


def write_spec(folder, checks, **keys):
    (folder / 'spec.yaml').write_text(yaml.safe_dump({'checks': checks, **keys}))
    return folder / 'spec.yaml'


def tune(*arguments):
    """The result; a refusal is raised."""
    return CliRunner().invoke(app, ['tune', *map(str, arguments)], catch_exceptions=False)


def items(*arguments, status=0):
    """The list of --json, and standard error on one line."""
    ended = tune(*arguments, '--json')
    assert ended.exit_code == status, ended.output
    return json.loads(ended.stdout, parse_constant=_refuse), ' '.join(ended.stderr.split())


def _refuse(constant):
    raise AssertionError(f'{constant} is not JSON')
