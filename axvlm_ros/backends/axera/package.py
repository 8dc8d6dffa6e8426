"""A model package, as the vendor publishes it: a folder whose parts are found by name."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from axvlm_ros.backends import hub
from axvlm_ros.backends.axera.files import check_package_file, map_embeddings
from axvlm_ros.backends.model_files import check_file, read_json
from axvlm_ros.engine import JsonTokenizer, LoadJob
from axvlm_ros.errors import MissingFileError, ModelError

_LAYER = re.compile(r'(?P<prefix>.+?)(?P<chunk>_p\d+)?_l(?P<index>\d+)(_together)?\.axmodel')
OTHER_CHIP = re.compile(r'ax6[1-4]\d', re.IGNORECASE)
_EMBEDDINGS = (
    '*embed_tokens*bfloat16.bin', '*embed_tokens*.npy', '*embed_tokens*float32.bin',
    '*embed_tokens*.pth',
)  # fmt: skip


def find_files(folder: Path, pattern: str) -> list[Path]:
    """The matches in a folder, then those in its subfolders, except builds for other chips."""
    below = (p for p in folder.glob(f'*/{pattern}') if not OTHER_CHIP.search(p.parent.name))
    return sorted(folder.glob(pattern)) + sorted(below)


class Package:
    """One compiled language model: a graph for each layer, `post` and the embedding table.

    The post graph is the final norm and the LM head.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._layers = _find_layers(folder)
        first = self._layers[min(self._layers)]
        self._build = first.parent
        self.post = self._build / _LAYER.sub(r'\g<prefix>_post.axmodel', first.name)
        self.embeddings_file = self.find('embedding table', *_EMBEDDINGS)
        self.embeddings = map_embeddings(self.embeddings_file)
        """Flat, as only the graphs give the hidden size reliably."""
        self.config = _merged_configs(folder)

    def find(self, role: str, *patterns: str) -> Path:
        """The first file that matches, preferring the layers' folder. `role` names it in errors."""
        beside = [path for pattern in patterns for path in sorted(self._build.glob(pattern))]
        found = beside or [p for pattern in patterns for p in find_files(self.folder, pattern)]
        if not found:
            raise MissingFileError(
                f'{self.folder} has no {role} ({" or ".join(patterns)}). '
                'Download the whole package, and give its top folder.'
            )
        check_package_file(found[0])
        return found[0]

    def layers(self, usual_count: int) -> list[Path]:
        """The layers in order: as many as a config states, or else as the family usually has."""
        text = self.config.get('text_config') or self.config
        stated = self.config.get('axmodel_num') or text.get('num_hidden_layers')
        count = max(stated if isinstance(stated, int) else usual_count, max(self._layers) + 1)
        if missing := [str(index) for index in range(count) if index not in self._layers]:
            raise MissingFileError(
                f'{self._build} lacks layer {", ".join(missing)} of {count} (counted from 0, as in '
                f'{self._layers[min(self._layers)].name}). Download the package again.'
            )
        return [self._layers[index] for index in range(count)]

    def tokenizer(self, job: LoadJob, upstream: str) -> JsonTokenizer:
        """The tokenizer.json that the user gave, or the package's, or that of `upstream`."""
        if given := job.options.tokenizer:
            path = Path(given).expanduser()
            return JsonTokenizer(check_file(path / 'tokenizer.json' if path.is_dir() else path))
        if find_files(self.folder, 'tokenizer.json'):
            return JsonTokenizer(self.find('tokenizer', 'tokenizer.json'))
        try:
            folder = hub.fetch(
                upstream, ['tokenizer.json'], lambda f: any(f.glob('tokenizer.json')), job.cancel
            )
        except ModelError as error:
            raise ModelError(
                f'{self.folder} has no tokenizer.json, and the one of {upstream} cannot be '
                'downloaded. Copy that file from Hugging Face into the folder, or set `tokenizer` '
                'to its path.',
                transient=error.transient,  # The NPU has not been touched yet.
            ) from error
        return JsonTokenizer(check_file(folder / 'tokenizer.json'))


def _find_layers(folder: Path) -> dict[int, Path]:
    builds: dict[Path, dict[int, Path]] = defaultdict(dict)
    for path in find_files(folder, '*.axmodel'):
        if name := _LAYER.fullmatch(path.name):
            build = path.with_name(name['prefix'] + (name['chunk'] or ''))
            builds[build][int(name['index'])] = path
    if not builds:
        raise MissingFileError(
            f'{folder} has no layers for the AX650, such as llama_p128_l0_together.axmodel. '
            'Download the whole package, and give its top folder.'
        )
    if len(builds) > 1:
        names = ', '.join(f'{build.relative_to(folder)}_*' for build in builds)
        raise ModelError(f'{folder} holds several builds ({names}). Keep one of them there.')
    [layers] = builds.values()
    return layers


def _merged_configs(folder: Path) -> dict[str, Any]:
    """A package may have the runtime's config.json, the model's, both, or an empty file."""
    merged: dict[str, Any] = {}
    for path in find_files(folder, 'config.json'):
        with suppress(ModelError):
            merged = read_json(path) | merged
    return merged
