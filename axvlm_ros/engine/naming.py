"""Having a VLM name what it sees, for the finder to confirm and place."""

import re

QUESTION = 'List the objects in this image, separated by commas.'
MAX_TOKENS = 48


def listed_things(text: str) -> list[str]:
    return [name for part in re.split(r'[,.\n]| and ', text) if (name := part.strip())]
