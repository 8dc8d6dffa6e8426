"""How often a model is right about labelled photos: its decisions, descriptions and JSON.

The folder holds COCO photos and a labels.json: a list of {"file", "objects"}, where each object
has a "name", an "area_fraction" and a "bbox_xywh". All goes through the public API.
"""

import argparse
import sys
from pathlib import Path

import accuracy_decisions
import accuracy_descriptions
import accuracy_limits
import accuracy_schemas
from accuracy_photos import Photo, read_photos

import axvlm_ros

PARTS = {
    'decisions': accuracy_decisions,
    'descriptions': accuracy_descriptions,
    'schemas': accuracy_schemas,
    'limits': accuracy_limits,
}
RESOLUTIONS = {'decisions': [512, 384, 256, 128]}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folder', type=Path)
    parser.add_argument('--model', default=axvlm_ros.DEFAULT_MODEL)
    parser.add_argument('--part', nargs='+', choices=PARTS, default=list(PARTS))
    parser.add_argument('--answers', action='store_true', help='print each to standard error')
    parser.add_argument(
        '--resolution', type=int, nargs='+', help='by default 512, and lower ones for decisions'
    )
    parser.add_argument('--low-memory', action='store_true')
    parser.add_argument('--threads', type=int, default=0)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    photos = read_photos(arguments.folder)
    options = {'cpu_low_memory': arguments.low_memory, 'cpu_threads': arguments.threads}

    def show(photo: Photo, text: str) -> None:
        if arguments.answers:
            print(f'{photo.path.name}: {text}', file=sys.stderr)

    for name in arguments.part:
        part = PARTS[name]
        print_row(['`cpu.resolution`', *part.COLUMNS])
        print('|---' * (1 + len(part.COLUMNS)) + '|')
        for resolution in arguments.resolution or RESOLUTIONS.get(name, [512]):
            with axvlm_ros.load(arguments.model, cpu_resolution=resolution, **options) as vlm:
                for row in part.score(vlm, photos, show):
                    print_row([str(resolution), *row])
        print()


def print_row(cells: list[str]) -> None:
    print('|', ' | '.join(cells), '|', flush=True)


if __name__ == '__main__':
    main()
