"""`axvlm tune` on COCO photos, with four wordings of "Is there a person?" and two models.

The labels are those of COCO's annotators. A photo whose only people are tiny gets none.
Further arguments, such as --html FILE, go to `axvlm tune`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from accuracy_photos import read_photos

WORDINGS = (
    'Is there a person?',
    'Do you see a person?',
    'Is someone in front of me?',
    'Is anyone there?',
)
MODELS = ('HuggingFaceTB/SmolVLM2-500M-Video-Instruct', 'HuggingFaceTB/SmolVLM-256M-Instruct')


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    default = Path(os.environ.get('AXVLM_TEST_DATA', ''), 'coco')
    parser.add_argument('--folder', type=Path, default=default, help='It holds labels.json.')
    arguments, others = parser.parse_known_args()
    if not (arguments.folder / 'labels.json').is_file():
        parser.error(f"'{arguments.folder}' has no labels.json; give --folder.")
    checks = [
        {'source': str(photo.path), 'question': WORDINGS[0], 'expect': label}
        for photo in read_photos(arguments.folder.resolve())
        if (label := photo.shows(['person'])) is not None
    ]
    options = [f'--question={each}' for each in WORDINGS] + [f'--model={each}' for each in MODELS]
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder, 'coco.yaml')
        spec.write_text(yaml.safe_dump({'checks': checks}))
        command = [sys.executable, '-m', 'axvlm_ros.cli', 'tune', str(spec), *options, *others]
        return subprocess.run(command).returncode


if __name__ == '__main__':
    sys.exit(main())
