"""What a release promised still holds. `record.py` writes the record that these tests read."""

from functools import cache
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
RELEASE = Path(__file__).with_name('v0.1.0')


@cache
def released(section):
    return yaml.safe_load((RELEASE / 'record.yaml').read_text())[section]
