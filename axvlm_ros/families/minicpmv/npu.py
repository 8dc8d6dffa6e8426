"""MiniCPM-V-4 on the Axera NPU, from the package AXERA-TECH/MiniCPM-V-4."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

from axvlm_ros.backends.axera import Graph, Loader, Package, find_files
from axvlm_ros.engine import Cancel, Floats, LoadJob, Vlm
from axvlm_ros.families.minicpmv.family import MiniCpmV
from axvlm_ros.families.minicpmv.views import View, Viewer

UPSTREAM = 'openbmb/MiniCPM-V-4'
LAYERS = 32


def recognises(folder: Path) -> bool:
    return any(find_files(folder, f'{name}.axmodel') for name in ('siglip', 'resampler'))


def load(job: LoadJob) -> Vlm:
    package = Package(job.folder)
    encoders = [package.find(name, f'{name}.axmodel') for name in ('siglip', 'resampler')]
    layers = package.layers(LAYERS)
    tokenizer = package.tokenizer(job, UPSTREAM)
    loader = Loader(job, package, layers, encoders)
    tower, resampler = loader.encoders
    viewer = _viewer(Viewer.from_config(package.config, max_tiles=1), tower)
    if resampler.first_input[1].shape != tower.first_output.shape:
        raise resampler.mismatch(f'takes {resampler.first_input[1]}, not {tower.first_output}')
    encode = partial(_encode, tower, resampler)
    return loader.finish(MiniCpmV(tokenizer, viewer, encode, loader.vector_count(resampler)))


def _viewer(viewer: Viewer, tower: Graph) -> Viewer:
    """The graphs are compiled for one square grid of patches, so nothing is sliced."""
    shapes = {name: tensor.shape for name, tensor in tower.inputs[0].items()}
    side, patch = math.isqrt(math.prod(shapes.get('position_ids', ()))), viewer.patch
    if shapes != {'all_pixel_values': (1, 3, patch, patch * side**2), 'position_ids': (1, side**2)}:
        raise tower.mismatch(f'takes {shapes}, not a strip of patches and their position ids')
    return replace(viewer, side=side * patch, square=True)


def _encode(tower: Graph, resampler: Graph, view: View, cancel: Cancel) -> Floats:
    features = tower.encode(
        {'all_pixel_values': view.strip[None], 'position_ids': view.position_ids[None]}
    )
    cancel.check()
    vectors: Floats = resampler.encode({resampler.first_input[0]: features})[0]
    return vectors
