"""Text to ids and back, with the model's markers kept apart from what users type."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import tokenizers

from axvlm_ros.errors import ModelError

if TYPE_CHECKING:
    from llguidance import LLTokenizer


class Tokenizer(ABC):
    markers: Mapping[str, int]
    """The ids of the tokens that steer the model, such as `<image>`, by their text."""

    @abstractmethod
    def encode(self, text: str) -> list[int]:
        """The ids of plain text: never a marker, whatever the text spells."""

    @abstractmethod
    def decode(self, ids: Sequence[int]) -> str:
        """The text without markers; an unfinished character is U+FFFD."""

    @abstractmethod
    def for_grammars(self, vocabulary: int, stop_id: int) -> 'LLTokenizer':
        """The same vocabulary for llguidance, padded to the width of the logits."""

    def marker(self, name: str) -> int:
        if name not in self.markers:
            raise ModelError(f"The tokenizer has no token {name}; use the model's own tokenizer.")
        return self.markers[name]

    def join(self, parts: Iterable[str | int]) -> list[int]:
        """The ids of a template of texts and ids. Neighbouring texts are encoded as one."""
        ids: list[int] = []
        for is_text, run in groupby(parts, key=lambda part: isinstance(part, str)):
            alike = list(run)
            ids += self.encode(''.join(map(str, alike))) if is_text else map(int, alike)
        return ids

    def continuation(self, text: str) -> list[int]:
        """The ids of text in mid-stream, where no tokenizer adds a space of its own."""
        lead, ids = self.encode('\n'), self.encode('\n' + text)
        return ids[len(lead) :] if ids[: len(lead)] == lead else self.encode(text)


class JsonTokenizer(Tokenizer):
    """A Hugging Face `tokenizer.json`. Markers `appended` to it take the next free ids."""

    def __init__(self, path: Path, appended: Sequence[str] = ()) -> None:
        self._path = path
        try:
            spec = json.loads(path.read_bytes())
            added = spec.get('added_tokens', [])
            _forbid_leading_space(spec.get('pre_tokenizer') or {})
            bare = spec | {'added_tokens': [], 'truncation': None, 'padding': None}
            self._text = tokenizers.Tokenizer.from_str(json.dumps(bare))
        except Exception as error:  # tokenizers raises no narrower type.
            raise ModelError(
                f'Cannot read the tokenizer {path} ({error}). Fetch it again.'
            ) from error
        markers = {token['content']: token['id'] for token in added}
        first_free = max([self._text.get_vocab_size() - 1, *markers.values()]) + 1
        lacking = [name for name in appended if name not in markers]
        self.markers = markers | {name: first_free + n for n, name in enumerate(lacking)}
        self._marker_ids = frozenset(self.markers.values())

    def encode(self, text: str) -> list[int]:
        encoding = self._text.encode(text, add_special_tokens=False)
        ids: list[int] = []
        for token, spelling in zip(encoding.ids, encoding.tokens, strict=True):
            if token in self._marker_ids:  # Merges can arrive at a marker by themselves.
                letters = (self._text.token_to_id(letter) for letter in spelling)
                ids += (i for i in letters if i is not None and i not in self._marker_ids)
            else:
                ids.append(token)
        return ids

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._text.decode([token for token in ids if token not in self._marker_ids]))

    def for_grammars(self, vocabulary: int, stop_id: int) -> 'LLTokenizer':
        from llguidance import LLTokenizer

        spec = json.loads(self._path.read_bytes())
        for token in spec['added_tokens']:
            token['special'] = True  # `decode` drops them all, so none may count as text.
        width = max(vocabulary, max(self._marker_ids, default=0) + 1)
        return LLTokenizer(json.dumps(spec), n_vocab=width, eos_token=stop_id)


def _forbid_leading_space(pre_tokenizer: dict[str, object]) -> None:
    """Pieces are encoded one by one, and none of them is the first of its prompt."""
    if pre_tokenizer.get('prepend_scheme') == 'first':
        pre_tokenizer['prepend_scheme'] = 'never'
    members = pre_tokenizer.get('pretokenizers')
    for member in members if isinstance(members, list) else ():
        _forbid_leading_space(member)


class TextStream:
    """Turns ids into pieces of text that never end inside a character or in white space."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._ids: list[int] = []
        self.text = ''

    def push(self, token: int) -> str:
        """The text that this token completes; often a word, sometimes ''."""
        self._ids.append(token)
        whole = self._tokenizer.decode(self._ids).rstrip('\ufffd').strip()
        if not whole.startswith(self.text):  # Byte fallback garbles a whole unfinished run.
            return ''
        piece, self.text = whole[len(self.text) :], whole
        return piece
