"""A model folder's tokenizer, checked so that damage shows at the load and names the file."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from axvlm_ros.backends.model_files import check_file, damaged, read_bytes
from axvlm_ros.engine import JsonTokenizer
from axvlm_ros.errors import ModelError, VlmError
from axvlm_ros.extras import needs

if TYPE_CHECKING:
    from llguidance import LLTokenizer

_MAX_ID = 1 << 20
_SAMPLE = 'Is it 2 m away?\n\u95e8 \U0010fffd'
"""No vocabulary has its last character, so it tries the unknown token."""


class TokenizerFile(JsonTokenizer):
    def __init__(self, path: Path, appended: Sequence[str] = ()) -> None:
        with naming_damage(check_file(path, whole=True)):
            super().__init__(path, appended)
            _check_ids(self.markers)
            self.decode(self.encode(_SAMPLE))

    def for_grammars(self, vocabulary: int, stop_id: int) -> 'LLTokenizer':
        with naming_damage(self._path):
            _check_ids(self._plain.get_vocab())  # llguidance makes a table up to the highest.
            return super().for_grammars(vocabulary, stop_id)

    def marker(self, name: str) -> int:
        if name not in self.markers:
            raise ModelError(f"{self._path} has no token {name}; use the model's own tokenizer.")
        return self.markers[name]


def _check_ids(ids: Mapping[Any, Any]) -> None:
    for name, token in ids.items():
        if type(name) is not str or type(token) is not int or not 0 <= token < _MAX_ID:
            raise ValueError(f'the token {name!r:.40} has the id {token!r:.40}')


def check_vocabulary(ids: Sequence[int], vocab_size: int, folder: Path) -> None:
    """Refuse ids that the embedding table of the model in `folder` has no row for."""
    if (largest := max(ids, default=0)) >= vocab_size:
        raise ModelError(
            f'The tokenizer gave id {largest}, but the model has {vocab_size} tokens. '
            f'Take both from the same model, or download those in {folder} again.'
        )


def read_sentencepiece(path: Path) -> Any:
    with needs('cpu'):
        from sentencepiece import SentencePieceProcessor
    with naming_damage(path):
        return SentencePieceProcessor(model_proto=read_bytes(path))


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    """The tokenizer libraries raise plain `Exception`, or Rust's panic, which is not even that."""
    try:
        yield
    except (VlmError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise ModelError(f'Cannot read the tokenizer: {damaged(path, error)}') from error
