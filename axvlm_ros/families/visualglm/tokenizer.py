"""ChatGLM's tokenizer: SentencePiece, with special pieces for white space."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from axvlm_ros.backends.tokenizer_file import naming_damage, read_sentencepiece
from axvlm_ros.engine import Tokenizer
from axvlm_ros.errors import ModelError

if TYPE_CHECKING:
    from llguidance import LLTokenizer

_MARKERS = (
    '<pad>', '[MASK]', '[gMASK]', '[sMASK]', '<unused_0>', '<sop>', '<eop>', '<ENC>', '<dBLOCK>',
)  # fmt: skip
_NEWLINE = '<n>'
_WHITESPACE_PIECES = {'\n': _NEWLINE, '\t': '<|tab|>'} | {
    ' ' * n: f'<|blank_{n}|>' for n in range(2, 81)
}
_WHITESPACE = re.compile(r'(\n|\t| {2,80})')


class IceTokenizer(Tokenizer):
    """Reads an `ice_text.model`, the text model of icetk."""

    def __init__(self, path: Path) -> None:
        self._model = read_sentencepiece(path)
        with naming_damage(path):
            self._read_pieces(path)
            self.encode('A\nB')

    def _read_pieces(self, path: Path) -> None:
        pieces = self._model.id_to_piece(list(range(len(self._model))))
        self._ids: dict[str, int] = {piece: token for token, piece in enumerate(pieces)}
        self.markers = {name: self._ids[name] for name in _MARKERS if name in self._ids}
        needed = ('<pad>', '[MASK]', '[gMASK]', '<sop>', '<eop>', *_WHITESPACE_PIECES.values())
        if missing := [name for name in needed if name not in self._ids]:
            raise ModelError(f"{path} has no piece {missing[0]}; use the model's own tokenizer.")
        whitespace = {self._ids[name]: text.encode() for text, name in _WHITESPACE_PIECES.items()}
        self._reserved = {token: pieces[token] for token in (*self.markers.values(), *whitespace)}
        self._bytes = [
            whitespace.get(n) or self._piece_bytes(n, piece) for n, piece in enumerate(pieces)
        ]

    def encode(self, text: str) -> list[int]:
        parts, ids = _WHITESPACE.split(text), []
        for number, part in enumerate(parts):
            if number % 2:
                ids.append(self._ids[_WHITESPACE_PIECES[part]])
            else:
                ids += self._encode_segment(part, first=number == 0, last=number == len(parts) - 1)
        return ids

    def decode(self, ids: Sequence[int]) -> str:
        text = b''.join(self._bytes[token] for token in ids if token < len(self._bytes))
        return text.decode(errors='replace').removeprefix(' ')

    def for_grammars(self, vocabulary: int, stop_id: int) -> LLTokenizer:
        from llguidance import LLTokenizer, TokenizerWrapper

        tokens = self._bytes + [b''] * (vocabulary - len(self._bytes))
        return LLTokenizer(TokenizerWrapper(_GrammarTokenizer(self, tokens, stop_id)))

    def _encode_segment(self, text: str, *, first: bool, last: bool) -> Iterator[int]:
        """Encode text between white-space pieces, as it would be encoded beside them."""
        ids = self._model.encode(_NEWLINE * (not first) + text + _NEWLINE * (not last))
        start = 0 if first else ids.index(self._ids[_NEWLINE]) + 1
        for token in ids[start : None if last else -1]:
            if token in self._reserved:  # A special piece in user text stays text.
                yield from map(self._character_id, self._reserved[token])
            else:
                yield token

    def _character_id(self, character: str) -> int:
        return self._ids.get(character) or int(self._model.piece_to_id(f'<0x{ord(character):02X}>'))

    def _piece_bytes(self, token: int, piece: str) -> bytes:
        if self._model.is_byte(token):
            return bytes([int(piece[1:-1], 16)])
        if (
            token in self._reserved
            or self._model.is_control(token)
            or self._model.is_unknown(token)
        ):
            return b''
        return piece.replace('\u2581', ' ').encode()


class _GrammarTokenizer:
    """A tokenizer with the interface that llguidance's `TokenizerWrapper` takes."""

    bos_token_id = None

    def __init__(self, tokenizer: Tokenizer, tokens: list[bytes], stop_id: int) -> None:
        self._tokenizer = tokenizer
        self.special_token_ids = [token for token, text in enumerate(tokens) if not text]
        self.tokens = [text or b'<[%d]>' % token for token, text in enumerate(tokens)]
        self.eos_token_id = stop_id

    def __call__(self, text: bytes) -> list[int]:
        return self._tokenizer.continuation(text.decode(errors='replace'))
