"""A model package on disk, as the vendor publishes it: a folder of graphs and tables."""

import logging
import os
from pathlib import Path

from axvlm_ros.backends import hub
from axvlm_ros.backends.axera.files import check_package_file, map_embeddings
from axvlm_ros.backends.axera.layout import Layout, is_for_other_chip
from axvlm_ros.backends.axera.memory import check_before_download
from axvlm_ros.backends.config import Config
from axvlm_ros.backends.hub_cache import HubName
from axvlm_ros.backends.listing import Listing
from axvlm_ros.backends.tokenizer_file import TokenizerFile
from axvlm_ros.engine import Cancel, LoadJob, Options
from axvlm_ros.errors import ModelError

logger = logging.getLogger(__name__)


def find_files(folder: Path, pattern: str) -> list[Path]:
    """The matches in a folder, then those up to two folders below, except other chips' builds."""
    return [folder / file for file in Listing(folder).find(pattern) if not is_for_other_chip(file)]


def family_of(folder: Path) -> str:
    """The family that runs a package; empty if none does."""
    kind = Layout(Listing(folder)).kind
    return kind.family if kind else ''


def package_files(listing: Listing, options: Options) -> list[str]:
    """What to download of a package, if its family, the NPU and the NPU's memory are there."""
    layout = Layout(listing)
    graphs = [*layout.encoders, *layout.layers(), layout.post]
    files = [*graphs, layout.embeddings, *layout.configs, *layout.small_files]
    check_before_download(options, listing.name, sum(listing.sizes[file] for file in graphs))
    return files


class Package:
    """One compiled language model: a graph for each layer, `post` and the embedding table.

    The post graph is the final norm and the LM head.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        listing = Listing(folder)
        self._layout = Layout(listing)
        for file in self._layout.matches('config.json'):
            if file not in self._layout.configs and listing.sizes[file] > len('{}\r\n'):
                logger.warning('%s is no JSON object, so it is ignored.', folder / file)
        self.config = self._layout.config
        self.post = folder / self._layout.post
        self.embeddings_file = folder / self._layout.embeddings
        self.embeddings = map_embeddings(self.embeddings_file)
        """Flat, as only the graphs give the hidden size reliably."""

    @property
    def model_config(self) -> Config:
        """`config`, checked. Its errors name the file that describes the model, if one does."""
        files = (file for file, config in self._layout.configs.items() if 'model_type' in config)
        return Config(self.config, self.folder / next(files, 'config.json'))

    @property
    def encoders(self) -> list[Path]:
        """The family's vision graphs: the one that config.json names, or else the usual ones."""
        return [self.folder / file for file in self._layout.encoders]

    def find(self, role: str, *patterns: str) -> Path:
        """The first file that matches, preferring the layers' folder. `role` names it in errors."""
        path = self.folder / self._layout.find(role, *patterns)
        check_package_file(path)
        return path

    def layers(self, usual_count: int) -> list[Path]:
        """The layers in order: as many as a config states, or else as the family usually has."""
        return [self.folder / file for file in self._layout.layers(usual_count)]

    def tokenizer(self, job: LoadJob, upstream: str) -> TokenizerFile:
        """The tokenizer.json that the user gave, or the package's, or that of `upstream`."""
        if given := job.options.tokenizer:
            return TokenizerFile(_given_tokenizer(given, job.cancel))
        if self._layout.matches('tokenizer.json'):
            return TokenizerFile(self.find('tokenizer', 'tokenizer.json'))
        try:
            path = _fetch_tokenizer(upstream, job.cancel)
        except ModelError as error:
            raise ModelError(
                f'{self.folder} has no tokenizer.json, and the one of {upstream} cannot be '
                'downloaded. Copy that file from Hugging Face into the folder, or set `tokenizer` '
                f'to its path. {error}',
                transient=error.transient,  # The NPU has not been touched yet.
            ) from error
        return TokenizerFile(path)


def _given_tokenizer(given: str, cancel: Cancel) -> Path:
    """A file, its folder, or a Hugging Face name."""
    path = Path(os.path.expanduser(given))  # noqa: PTH111 - Path's raises for an unknown user.
    if not path.exists() and path.suffix != '.json' and HubName.parse(given):
        return _fetch_tokenizer(given, cancel)
    return path / 'tokenizer.json' if path.is_dir() else path


def _fetch_tokenizer(name: str, cancel: Cancel) -> Path:
    file = 'tokenizer.json'
    return hub.fetch(name, [file], lambda folder: (folder / file).exists(), cancel) / file
