"""The names of things, in English: in a request, and in a sentence."""

import re

from axvlm_ros.engine.phrases import head, is_plural, is_uncountable
from axvlm_ros.errors import BadRequestError

_ASKING = re.compile(
    r'^(?:please,? |(?:can|could|do) you )*(?:where(?: is| are|[\'\u2019]s| can i find)|find|locate'
    r'|show me|see|look for|point (?:to|at)|(?:is|are)(?: there|(?= .+ t?here\W*$))) (?=\S)',
    re.IGNORECASE,
)
_AFTERWORD = re.compile(
    r'(?:,? (?:in (?:the|this) (?:picture|image|photo)|in front of (?:me|us|you)|t?here|please))*'
    r' ?[?.!]*$',
    re.IGNORECASE,
)
_ARTICLE = re.compile(r'^(?:an?|the|my|your|our|some|any) (?=\S)', re.IGNORECASE)

# The finder would look for something else than these mean, and give a wrong answer.
_NO_NAMES = {
    r'(?:what|who|which|where|when|why|how|is|are|do|does|can (?:you|i|we))\b[ \'].*': (
        "is a question. Give the name of a thing, such as 'red cup'."
    ),
    r'(?:no|not|without) .*|nobody|nothing': (
        'is a negation. Look for the thing itself, and expect no sighting.'
    ),
    r'[\w -]+(?:,| or |(?<!black)(?<!white)(?<!red) and )[\w ,-]+': (
        'is several things. Give each as an item of a list; if it is one, join it with hyphens.'
    ),
}


def bare_name(text: str) -> str:
    """'Where is the red cup?' and 'a red cup' both give 'red cup'."""
    name = _AFTERWORD.sub('', _ASKING.sub('', ' '.join(text.replace('_', ' ').split())))
    return _ARTICLE.sub('', name.strip()) or text


def check_name(text: str) -> None:
    if not any(map(str.isalnum, text)):
        raise BadRequestError(f"{text!r} names nothing. Give a name, such as 'red cup'.")
    for pattern, problem in _NO_NAMES.items():
        if re.fullmatch(pattern, bare_name(text), re.IGNORECASE):
            raise BadRequestError(f'{text!r} {problem}')


def with_article(name: str) -> str:
    """'a cup', 'an elephant', 'scissors', 'water'."""
    if is_plural(name) or is_uncountable(head(name)) or not name[:1].isascii():
        return name
    return f'{"an" if re.match("(?i)[aeio]|u(?!ni|s|t)", name) else "a"} {name}'
