"""How far reused work moves a probability on the CPU, from that of a question asked afresh."""

import argparse
from pathlib import Path

import numpy as np
import scenes
from patrol_contenders import QUESTIONS

import axvlm_ros


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--photos', type=Path, help='a folder of .jpg photos')
    changes: dict[str, list[float]] = {}
    random = np.random.default_rng(0)
    with axvlm_ros.load() as vlm:

        def in_turn(picture: np.ndarray, *, reuses: bool = True) -> np.ndarray:
            vlm.cache.reuses = reuses
            return np.concatenate([vlm.check(picture, [question]) for question in QUESTIONS])

        for view in map(scenes.whole, scenes.photos(parser.parse_args().photos)):
            frame = scenes.noisy(view, random)
            fresh = in_turn(frame, reuses=False)
            others = {
                'A reused prefix': in_turn(frame),
                'Questions that share a pass': vlm.check(frame, QUESTIONS),
                'Another frame of the same scene': in_turn(scenes.noisy(view, random)),
            }
            for name, probabilities in others.items():
                changes.setdefault(name, []).extend(np.abs(probabilities - fresh))
    print('| Change of the probability of yes | Median | Largest |\n|---|---|---|')
    for name, values in changes.items():
        print(f'| {name} | {np.median(values):.3f} | {max(values):.3f} |')


if __name__ == '__main__':
    main()
