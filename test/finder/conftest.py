"""The vendor's SigLIP 2 package, tiny. Imports are local, as the fast tests have no torch."""

import pytest

from axvlm_ros.engine import Cancel, LoadJob, Options
from axvlm_ros.finder.npu import NpuSiglip


@pytest.fixture(scope='module')
def checkpoint(tmp_path_factory):
    import transformers

    from test.finder.tiny import VOCABULARY, write_tiny_siglip

    folder = tmp_path_factory.mktemp('siglip')
    write_tiny_siglip(folder)
    # With the real one's normaliser and special tokens, which the tiny tokenizer lacks.
    spelling = {' ': '\u2581', '~': '<mask>'}
    vocabulary = {spelling.get(token, token): number for number, token in enumerate(VOCABULARY)}
    tokenizer = transformers.Siglip2Tokenizer(vocabulary, add_eos_token=True, padding_side='right')
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture
def package(checkpoint, tmp_path):
    from test.simulator import packages

    return packages.siglip2(tmp_path / 'package', checkpoint)


@pytest.fixture
def load(npu, package, request):
    """Gives the model, and the function that closes it."""

    def load_siglip(folder=package, cancel=None, **options):
        job = LoadJob(folder, Options(**options), cancel or Cancel())
        request.addfinalizer(job.resources.close)
        return NpuSiglip(job), job.resources.close

    return load_siglip
