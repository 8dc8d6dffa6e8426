"""From a model's name, which is a folder or a Hugging Face name, to the folder of its files."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from axvlm_ros.backends import hub
from axvlm_ros.backends.hub_cache import HubName
from axvlm_ros.backends.listing import Listing
from axvlm_ros.backends.model_files import listed_shards, read_json
from axvlm_ros.engine import Cancel
from axvlm_ros.errors import MissingFileError, ModelError

_TOKENIZERS = ('tokenizer.json', '*.model')


def model_listing(
    model: str, remedy: str, cancel: Cancel | None
) -> AbstractContextManager[Listing]:
    """`remedy` says what to give instead of a wrong name."""
    path = Path(os.path.expanduser(model))  # noqa: PTH111 - Path's raises for an unknown user.
    if model and path.is_dir():
        return nullcontext(Listing(path))
    if path.is_file():
        raise ModelError(f"The model '{model}' is a file. Give the folder that holds it.")
    if not (name := HubName.parse(model)):
        raise ModelError(f"The model '{model}' is no folder here. {remedy}")
    return hub.listing(name, _is_complete, cancel)


@contextmanager
def model_folder(
    model: str, remedy: str, cancel: Cancel | None, choose: Callable[[Listing], list[str]]
) -> Iterator[Path]:
    """Downloads the model if need be. `choose` names its files first, or refuses it."""
    with model_listing(model, remedy, cancel) as listing:
        if not isinstance(listing, hub.Repository):
            yield listing.fetch([])
            return
        try:
            folder = listing.download(choose(listing))
        except hub.DownloadError as failure:
            with hub.cached_instead(listing.hub_name, failure) as cached:
                yield cached
        else:
            yield folder


def fetch_configs(listing: Listing) -> Path:
    """A checkpoint's folder, with at least the small files that say which model it is."""
    patterns = ('*config.json', 'chat_template.*', 'model.safetensors.index.json')
    return listing.fetch(listing.find(*patterns, depth=0))


def checkpoint_files(listing: Listing) -> list[str]:
    """One set of weights and what goes with them; no export, adapter or other precision."""
    folder = fetch_configs(listing)
    if read_json(folder / 'config.json').get('quantization_config'):
        raise ModelError(
            f'{listing.name} holds quantised weights, and the CPU reads only floats. '
            'Give the model that it was made from.'
        )
    shards = [os.path.relpath(shard, folder) for shard in listed_shards(folder)]
    single = listing.find('model.safetensors', depth=0)
    weights = shards or single or listing.find('*.safetensors', depth=0)
    missing = [file for file in weights if file not in listing.sizes]
    if not weights or missing or not listing.find(*_TOKENIZERS, depth=0):
        lacks = ', '.join(missing) or ('tokenizer.json' if weights else '.safetensors files')
        raise MissingFileError(f'{listing.name} lacks {lacks}. Give a model in docs/models.md.')
    patterns = ('*.json', *_TOKENIZERS, 'chat_template.*', 'audio_encoder.onnx')
    return [*weights, *listing.find(*patterns, depth=0)]


def _is_complete(folder: Path) -> bool:
    """Whether a CPU model has all its files. An NPU package lists none, so this is false for it."""
    weights = listed_shards(folder) or [folder / 'model.safetensors']
    has_tokenizer = any(any(folder.glob(pattern)) for pattern in _TOKENIZERS)
    return has_tokenizer and all(file.exists() for file in (folder / 'config.json', *weights))
