"""Use the files that a user stored, through the `axvlm` command of any checkout."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np

from test.pictures import BLUE, GREEN, RED, plain
from test.replay.recordings import image, write_mcap
from test.ros.colour_server import ColourServer

# A JSONL row has its bag's absolute path. In the stored files, this is the bag's folder.
BAG_FOLDER = '/recordings'
# The name is part of a JSONL's `setup`. The folder exists only while a release is recorded.
MODEL = 'tiny-smolvlm'
REPLAYS = {
    'defaults.jsonl': (),
    'robot.jsonl': ('--params-file', 'robot.yaml', '--question', 'Is it red?', '--yes-no'),
}


def write_bag(folder):
    """/front is red, red, undecodable, blue; /rear is green once it is turned upright."""
    red, blue = image(plain(RED)), image(plain(BLUE))
    front = [red, red, image(plain(RED), 'h264'), blue]
    rear = image(np.vstack([plain(RED), plain(GREEN)]))
    frames = [('/front', seconds, message) for seconds, message in enumerate(front)]
    write_mcap(folder / 'drive.mcap', [('/rear', 0, rear), *frames])


def axvlm(checkout, folder, *arguments):
    paths = os.pathsep.join([str(checkout), os.environ.get('PYTHONPATH', '')])
    return subprocess.run(
        [sys.executable, '-m', 'axvlm_ros.cli', *arguments],
        cwd=folder,
        env=os.environ | {'PYTHONPATH': paths, 'AXVLM_CACHE': str(folder / 'cache')},
        capture_output=True,
        text=True,
        timeout=120,
    )


def replay(checkout, folder, jsonl, *options):
    """What it prints."""
    arguments = ('drive.mcap', '--topic', '/front', '--jsonl', jsonl, *options)
    ended = axvlm(checkout, folder, 'replay', *arguments)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def verdicts(checkout, folder):
    """Whether each check of spec.yaml passes, by name."""
    with ColourServer() as server:
        options = ('--params-file', 'robot.yaml', '--model', server.url, '--junit', 'junit.xml')
        ended = axvlm(checkout, folder, 'test', 'spec.yaml', *options)
    assert ended.returncode == 1, ended.stderr
    cases = ElementTree.parse(folder / 'junit.xml').iter('testcase')
    return {case.get('name'): 'pass' if case.find('failure') is None else 'fail' for case in cases}


def parameter_values(path):
    from axvlm_ros.dispatch import Settings, read_params_file

    table = Settings.read(read_params_file(path)).table()
    return {name: f'{type(value).__name__} = {value!r}' for name, (_, value) in table.items()}
