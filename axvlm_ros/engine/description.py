"""The default question asks for a description: telling it, wording it, and ending its answer.

Asked in the first person, a small model names one object in the foreground and leaves out the
person behind it.
"""

import re
from collections.abc import Callable

DEFAULT_QUESTION = 'What is in front of me?'
DESCRIBE = 'Describe what is in this image in two short sentences.'
"""For a model with no wording of its own. Told to name people, a model invents them."""

Finisher = Callable[[str], str | None]
"""From the text so far to the final text, or to None while it must go on."""

ENOUGH_WORDS = 25
TOO_MANY_WORDS = 50

_DEFAULT_QUESTION = re.compile(r'what(is|s)infrontofme')
# White space must follow, so that "3.5" stays whole. An initial, "Mr." or "St." ends nothing.
_SENTENCE_END = re.compile(r'(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!\bMrs)[.!?]["\')]*(?=\s)')
_CLAUSE_END = re.compile(r'(?<=[^\W\d])[,;]')


def is_default_question(question: str) -> bool:
    """Whether it is `DEFAULT_QUESTION`, in any case and with any spacing or punctuation."""
    return bool(_DEFAULT_QUESTION.fullmatch(re.sub(r'[\W_ʼ]', '', question.casefold())))  # noqa: RUF001


def finished_description(text: str) -> str | None:
    """The final text, if `text` has gone past a good place to stop; else None.

    That is the end of a sentence after `ENOUGH_WORDS`. A sentence that runs on past
    `TOO_MANY_WORDS` is closed at its next comma. Both come well within the default max_tokens.
    """
    for end in _SENTENCE_END.finditer(text):
        if len(text[: end.end()].split()) >= ENOUGH_WORDS:
            return text[: end.end()]
    for end in _CLAUSE_END.finditer(text):
        if len(text[: end.start()].split()) >= TOO_MANY_WORDS:
            return f'{text[: end.start()]}.'
    return None
