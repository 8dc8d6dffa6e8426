"""The markers that models put around their reasoning and their answer, and text without them."""

import re
from dataclasses import dataclass, field

_CLOSERS = {
    '<think>': '</think>',
    '<thinking>': '</thinking>',
    '<thought>': '</thought>',
    '<reasoning>': '</reasoning>',
    '<seed:think>': '</seed:think>',
    '<mm:think>': '</mm:think>',  # MiniMax
    '◁think▷': '◁/think▷',  # Kimi
    '[THINK]': '[/THINK]',  # Mistral
    '<|channel>': '<channel|>',  # Gemma 4
    '<unused94>': '<unused95>',  # MedGemma
    '<|channel|>analysis': '<|channel|>final<|message|>',  # Harmony
    '<|START_THINKING|>': '<|END_THINKING|>',  # Cohere
    '<|begin_of_thought|>': '<|end_of_thought|>',
}
# Ordinary words too, so they are markers only where reasoning is to be expected.
_GENERIC = ('<thought>', '</thought>', '<reasoning>', '</reasoning>')
BOX_TOKENS = ('<|begin_of_box|>', '<|end_of_box|>')  # GLM
# Only after reasoning: elsewhere, they may be what the user asked for.
_ANSWER_TAGS = (
    *('<answer>', '</answer>', '<response>', '</response>'),
    *('<|START_RESPONSE|>', '<|END_RESPONSE|>', '<|begin_of_solution|>', '<|end_of_solution|>'),
)

_MARKERS = (*_CLOSERS, *_CLOSERS.values(), *BOX_TOKENS, *_ANSWER_TAGS)
_MARKER = re.compile('|'.join(map(re.escape, _MARKERS)))
_STARTS = {marker[:length] for marker in _MARKERS for length in range(1, len(marker))}
_LONGEST = max(map(len, _MARKERS))


def opens_reasoning(prompt: str) -> bool:
    """Whether a rendered chat template leaves the model inside its reasoning."""
    found = _MARKER.findall(prompt[-2 * _LONGEST :])
    return bool(found) and found[-1] in _CLOSERS


def has_closer(text: str) -> bool:
    return any(closer in text for closer in _CLOSERS.values() if closer not in _GENERIC)


@dataclass
class AnswerText:
    """A reply's content as it streams in, without reasoning, markers or outer white space."""

    text: str = ''
    pieces: list[str] = field(default_factory=list)
    """They add up to `text`. The list is a new one when that turns out to have been reasoning."""
    expects_reasoning: bool = False
    """Whether the reply is thought to start inside reasoning."""
    under_schema: bool = False
    has_reasoning: bool = False
    had_bare_closer: bool = False
    """Whether a closing marker showed that reasoning had begun unmarked."""
    content_length: int = 0
    _closer: str = ''  # The marker that ends the reasoning under way.
    _partial: str = ''  # What may be the start of a marker.
    _unstripped: str = ''
    _is_wrapped: bool = False  # In a box or an answer tag.

    @property
    def is_in_reasoning(self) -> bool:
        return bool(self._closer)

    @property
    def is_json(self) -> bool:
        return self.under_schema and self.text.startswith(('{', '['))

    def add_content(self, content: str) -> None:
        self.content_length += len(content)
        rest, position = self._partial + content, 0
        for found in _MARKER.finditer(rest):
            self._add_text(rest[position : found.start()])
            self._add_marker(found[0])
            position = found.end()
        tails = range(max(position, len(rest) - _LONGEST), len(rest))
        cut = next((start for start in tails if rest[start:] in _STARTS), len(rest))
        self._add_text(rest[position:cut])
        self._partial = rest[cut:]

    def flush(self) -> None:
        """The reply is whole, so what looked like the start of a marker is text."""
        self._add_text(self._partial)
        self._partial = ''

    def _add_text(self, text: str) -> None:
        if self._closer:
            return
        self._unstripped += text
        if piece := self._unstripped.strip()[len(self.text) :]:
            self.pieces.append(piece)
            self.text += piece

    def _add_marker(self, marker: str) -> None:
        if self._closer:
            self._closer = '' if marker == self._closer else self._closer
        elif not self._counts(marker):
            self._add_text(marker)
        elif marker in _CLOSERS:
            self._closer = _CLOSERS[marker]
            self.has_reasoning |= not self.text
        elif marker in _CLOSERS.values():
            self.had_bare_closer |= bool(self.text) or not self.has_reasoning
            self.text, self.pieces, self._unstripped = '', [], ''
            self.has_reasoning = True
        else:
            self._is_wrapped |= not self.text

    def _counts(self, marker: str) -> bool:
        """Whether it is a marker here, and not something that the answer quotes."""
        is_wrapper = marker in BOX_TOKENS or marker in _ANSWER_TAGS
        if self.is_json:
            return is_wrapper and self._is_wrapped
        if is_wrapper:
            return marker in BOX_TOKENS or self.has_reasoning
        awaits_closer = self.expects_reasoning and not self.has_reasoning
        if marker in _CLOSERS:  # Reasoning may quote its own opener.
            return not self.text or not (marker in _GENERIC or awaits_closer)
        return awaits_closer or marker not in _GENERIC
