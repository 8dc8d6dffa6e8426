"""Signs of reasoning that no marker opens: a model's name, and the first words of a reply."""

import re

_NAME = re.compile(r'(?<![a-z\d])(?<!no-)(?<!non-)(thinking|reasoning|r1|qwq|qvq)(?![a-z\d])')

# Reasoning may start in any way, so these are only the openings that answers seldom have.
_PHRASES = (
    *('okay,', 'okay so', 'ok,', 'alright,', 'so,', 'got it', 'hm', 'hmm', 'hmmm', 'wait,'),
    *('let me', "let's", 'first, i', 'first, let', 'i need to', 'we need to', 'thinking process'),
    *('the user wants', 'the user asks', 'the user asked', 'the user is asking'),
    *('yes or no', 'yes, wait', 'no, wait', '好的', '嗯', '用户', '首先'),
)
# "Okay, here is a description" is how chatty models begin an answer.
_OPENING = re.compile(rf'({"|".join(_PHRASES)})(?![a-z-])(?! here)', re.IGNORECASE)


def is_named_for_reasoning(model: str) -> bool:
    return bool(_NAME.search(model.lower()))


def opens_like_reasoning(text: str) -> bool:
    return bool(_OPENING.match(text))


def may_open_like_reasoning(text: str) -> bool:
    """Whether it does, or is too short to tell. "A" starts too many answers to be kept waiting."""
    start = text[:32].lower()
    is_short = start != 'a' and any(phrase.startswith(start) for phrase in _PHRASES)
    return is_short or opens_like_reasoning(text)
