"""Descriptions: what `vlm.ask` says to the default question, with the default settings."""

from statistics import mean

from accuracy_photos import Photo, Show, tally
from accuracy_synonyms import names

import axvlm_ros

COLUMNS = ['People named', 'Things named', 'People invented', 'Mean words', 'Whole sentences']


def score(vlm: axvlm_ros.Vlm, photos: list[Photo], show: Show) -> list[list[str]]:
    texts = []
    for photo in photos:
        texts.append(vlm.ask(photo.path).text)
        missed = [name for name in photo.large if not names(texts[-1], name)]
        show(photo, texts[-1] + (f' [missed: {", ".join(missed)}]' if missed else ''))
    return [score_texts(photos, texts)]


def score_texts(photos: list[Photo], texts: list[str]) -> list[str]:
    """Things are the classes of a photo's large objects, people among them."""
    pairs = list(zip(photos, texts, strict=True))
    return [
        tally([names(text, 'person') for photo, text in pairs if 'person' in photo.large]),
        tally([names(text, name) for photo, text in pairs for name in photo.large]),
        tally([names(text, 'person') for photo, text in pairs if 'person' not in photo.labelled]),
        f'{mean(len(text.split()) for text in texts):.0f}',
        tally([text.rstrip('"\')').endswith(('.', '!', '?')) for text in texts]),
    ]
