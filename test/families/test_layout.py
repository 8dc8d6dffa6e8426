"""Every family's folder has the layout that docs/adding-a-model.md gives."""

import re
from pathlib import Path

import pytest

from axvlm_ros import families
from axvlm_ros.families import CPU_FAMILIES, NPU_FAMILIES

GUIDE = (Path(__file__).parents[2] / 'docs/adding-a-model.md').read_text()
FILES = dict(re.findall(r'^\| `(\w+\.py)` \| (Always|Optional) \|', GUIDE, re.MULTILINE))


@pytest.mark.parametrize('family', sorted({*CPU_FAMILIES.values(), *NPU_FAMILIES}))
def test_a_family_has_every_required_file_and_no_undocumented_one(family):
    folder = Path(families.__file__).parent / family
    names = {path.name for path in folder.glob('*.py')} - {'__init__.py'}
    required = {name for name, when in FILES.items() if when == 'Always'}
    assert required <= names <= FILES.keys()
    assert ('npu.py' in names) == (family in NPU_FAMILIES)
