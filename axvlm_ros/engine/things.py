"""The names of things, in English: in a question, in a model's list, and in a sentence."""

import re

from axvlm_ros.engine.phrases import head, is_plural, is_uncountable

_ASKING_WHERE = re.compile(
    r"^(?:please |can you |could you )*(?:where(?: is| are|['’]s)|find|locate|show me|is there"  # noqa: RUF001
    r'|are there|do you see|look for) (?=\S)|(?: in (?:the|this) (?:picture|image|photo))?[?.!]*$',
    re.IGNORECASE,
)
_ARTICLE = re.compile(r'^(?:an?|the|my|your|our|some|any) (?=\S)', re.IGNORECASE)


def bare_name(text: str) -> str:
    """'Where is the red cup?' and 'a red cup' both give 'red cup'."""
    name = _ARTICLE.sub('', _ASKING_WHERE.sub('', ' '.join(text.replace('_', ' ').split())))
    return name or text


def with_article(name: str) -> str:
    """'a cup', 'an elephant', 'scissors', 'water'."""
    if is_plural(name) or is_uncountable(head(name)) or not name[:1].isascii():
        return name
    return f'{"an" if re.match("(?i)[aeio]|u(?!ni|s|t)", name) else "a"} {name}'
