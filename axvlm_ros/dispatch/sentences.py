"""Cutting a stream of text into sentences, for speech."""

import re

# White space must follow, so that "3.5 m" stays whole; Chinese stops need none.
_END = re.compile(r'[.!?]+["\')\]]*\s+|[。！？]+|\n+')
_NO_END = re.compile(r'(^\s*\d+|\b(Mr|Mrs|Ms|Dr|St|vs|approx|e\.g|i\.e))\.\s+$')


class SentenceSplitter:
    def __init__(self) -> None:
        self._rest = ''

    def push(self, piece: str) -> list[str]:
        """The sentences that `piece` shows to be complete."""
        text, start, sentences = self._rest + piece, 0, []
        for end in _END.finditer(text):
            if not _NO_END.search(text[start : end.end()]):
                sentences.append(text[start : end.end()].strip())
                start = end.end()
        self._rest = text[start:]
        return [sentence for sentence in sentences if sentence]

    def flush(self) -> list[str]:
        rest, self._rest = self._rest.strip(), ''
        return [rest] if rest else []
