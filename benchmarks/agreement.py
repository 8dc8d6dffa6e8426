"""How closely SmolVLM on the CPU follows transformers in float32, on a folder of photos.

Our decoder gets our own image embeddings, and is teacher-forced with transformers' greedy answer.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import axvlm_ros
from axvlm_ros.frames import as_rgb
from axvlm_ros.loading import find_folder

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from test.families.smolvlm_reference import Reference, cosines, embeddings_of, forced_logits

QUESTION = 'Describe this image in detail.'
SETTINGS = {'default': {}, '`cpu.low_memory`': {'cpu_low_memory': True}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folder', type=Path, help='of .jpg files')
    parser.add_argument('--model', default=axvlm_ros.DEFAULT_MODEL)
    parser.add_argument('--tokens', type=int, default=32, help='for each photo')
    parser.add_argument('--threads', type=int, default=0)
    arguments = parser.parse_args()
    reference = Reference(find_folder(arguments.model))
    cases = []
    for photo in map(as_rgb, sorted(arguments.folder.glob('*.jpg'))):
        ids, embeddings = reference.ids([photo], QUESTION), reference.image_embeddings(photo)
        cases.append(
            (photo, ids, embeddings, reference.generate(ids, embeddings, arguments.tokens))
        )
    print('| Setting | Mean cosine | Worst vector | Same token |\n|---|---|---|---|')
    for name, options in SETTINGS.items():
        cosine, agreed = [], []
        with axvlm_ros.load(arguments.model, cpu_threads=arguments.threads, **options) as vlm:
            for photo, ids, theirs, answer in cases:
                ours = embeddings_of(vlm, photo)
                cosine += list(cosines(ours, theirs))
                agreed += list(forced_logits(vlm, ids, ours, answer).argmax(axis=1) == answer)
        tokens = f'{sum(agreed)} of {len(agreed)} ({np.mean(agreed):.1%})'
        print(
            f'| {name} | {np.mean(cosine):.5f} | {min(cosine):.5f} | {tokens} |',
            flush=True,
        )


if __name__ == '__main__':
    main()
