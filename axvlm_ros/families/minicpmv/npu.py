"""MiniCPM-V-4 on the Axera NPU, from the package AXERA-TECH/MiniCPM-V-4."""

import logging
import math
from dataclasses import replace
from functools import partial
from pathlib import Path

from axvlm_ros.backends.axera import Graph, Loader, Package
from axvlm_ros.backends.axera.package import family_of
from axvlm_ros.engine import Cancel, Floats, LoadJob, Vlm
from axvlm_ros.errors import spelled
from axvlm_ros.families.minicpmv.family import MiniCpmV
from axvlm_ros.families.minicpmv.processing import ImageProcessor, ImageSlice

logger = logging.getLogger(__name__)

UPSTREAM = 'openbmb/MiniCPM-V-4'
LAYERS = 32


def recognises(folder: Path) -> bool:
    return family_of(folder) == 'minicpmv'


def load(job: LoadJob) -> Vlm:
    package = Package(job.folder)
    layers = package.layers(LAYERS)
    config = package.model_config
    if vision := config.get('vision_config'):
        vision.with_defaults(image_size=980, patch_size=14).require_multiple(
            'image_size', 'patch_size'
        )
    tokenizer = package.tokenizer(job, UPSTREAM)
    loader = Loader(job, package, layers, package.encoders)
    siglip, resampler = loader.encoders
    processor = _processor(ImageProcessor.from_config(config, max_tiles=1), siglip)
    if resampler.first_input[1].shape != siglip.first_output.shape:
        raise resampler.mismatch(f'takes {resampler.first_input[1]}, not {siglip.first_output}')
    job.options.warn_if_tiled(f'{MiniCpmV.name} on the NPU')
    if bgr := job.options.npu_channel_order == 'bgr':
        logger.warning(
            "%s is 'bgr', which swaps red and blue for the published %s. Set it to rgb, unless "
            '`axvlm doctor` finds them swapped that way.',
            spelled('npu_channel_order'),
            MiniCpmV.name,
        )
    encode = partial(_encode, siglip, resampler, bgr)
    return loader.finish(MiniCpmV(tokenizer, processor, encode, loader.vector_count(resampler)))


def _processor(processor: ImageProcessor, siglip: Graph) -> ImageProcessor:
    """The graphs are compiled for one square grid of patches, so nothing is sliced."""
    shapes = {name: tensor.shape for name, tensor in siglip.inputs[0].items()}
    side, patch = math.isqrt(math.prod(shapes.get('position_ids', ()))), processor.patch_size
    if shapes != {'all_pixel_values': (1, 3, patch, patch * side**2), 'position_ids': (1, side**2)}:
        raise siglip.mismatch(f'takes {shapes}, not a strip of patches and their position ids')
    return replace(processor, scale_resolution=side * patch, square=True)


def _encode(
    siglip: Graph, resampler: Graph, bgr: bool, image: ImageSlice, cancel: Cancel
) -> Floats:
    pixels = image.pixel_values[::-1].copy() if bgr else image.pixel_values
    features = siglip.encode(
        {'all_pixel_values': pixels[None], 'position_ids': image.position_ids[None]}
    )
    cancel.check()
    vectors: Floats = resampler.encode({resampler.first_input[0]: features})[0]
    return vectors
