"""Run the verbs in this process, on a small recording of real photos."""

import json
from xml.etree import ElementTree

import numpy as np
from typer.testing import CliRunner

from axvlm_ros.cli.main import app
from test.conftest import SMALL_MODEL
from test.pictures import CAT, COFFEE
from test.replay.recordings import image, write_mcap

SPEC = """\
bag: tour.mcap
checks:
  - {name: cat, at: 0, question: "Is there a cat?", expect: yes}
  - {name: no truck, at: 0.5, question: "Is there a truck?", expect: no}
  - {name: coffee, at: 1, question: "What is in front of me?", contains: cup, max_tokens: 8}
"""
SPOT_SPEC = """\
bag: {bag}
checks:
  - {{name: red, at: 0, question: "Is there something red?", expect: yes}}
  - {{name: alone, at: 1.4, question: "Is there a person?", expect: no}}
  - {{name: turned round, at: 0, question: "Is there a person?", expect: yes}}
"""


def write_tour(folder, pictures=(CAT, COFFEE)):
    """A picture a second in tour.mcap; the path of a spec for it."""
    frames = [('/camera', n, image(np.ascontiguousarray(p))) for n, p in enumerate(pictures)]
    write_mcap(folder / 'tour.mcap', frames)
    (folder / 'tour.yaml').write_text(SPEC)
    return folder / 'tour.yaml'


def axvlm(*arguments, model=SMALL_MODEL):
    """The result; what would end with exit status 2 is raised."""
    words = [*map(str, arguments), '--model', model]
    return CliRunner().invoke(app, words, catch_exceptions=False)


def verdicts(junit):
    cases = ElementTree.parse(junit).iter('testcase')
    return {case.get('name'): case.find('failure') is None for case in cases}


def rows(jsonl, without=('usage',)):
    lines = map(json.loads, jsonl.read_text().splitlines())
    return [{key: value for key, value in row.items() if key not in without} for row in lines]


def check_spot(test_data, folder, *options):
    """The Spot robot's bag passes a true spec, and fails the check that is turned round."""
    spec = folder / 'spot.yaml'
    spec.write_text(SPOT_SPEC.format(bag=test_data / 'ctu_spot/raw.bag'))
    assert axvlm('test', spec, '--junit', folder / 'spot.xml', *options).exit_code == 1
    assert verdicts(folder / 'spot.xml') == {'red': True, 'alone': True, 'turned round': False}
