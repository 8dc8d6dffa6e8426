"""Loads a package onto the NPU, checking as it goes, so that a bad one fails early."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from axvlm_ros.backends.axera.decoder import NpuDecoder
from axvlm_ros.backends.axera.device_io import PRIVATE_API_ERRORS
from axvlm_ros.backends.axera.files import Array, check_package_file
from axvlm_ros.backends.axera.graph import Graph
from axvlm_ros.backends.axera.kv_cache import DeviceKvRunner, HostKvRunner, LayerRunner
from axvlm_ros.backends.axera.layer_inputs import MaskLayout
from axvlm_ros.backends.axera.memory import buffer_size, check_fit
from axvlm_ros.backends.axera.npu import Npu
from axvlm_ros.backends.axera.package import Package
from axvlm_ros.backends.axera.self_check import detect_mask_layout, sample_logits
from axvlm_ros.backends.axera.shape_groups import ChunkCost, ShapeGroups
from axvlm_ros.engine import Family, LoadJob, LocalVlm, Tokenizer
from axvlm_ros.errors import ModelError, spelled

logger = logging.getLogger(__name__)


def start_npu(job: LoadJob, graphs: Sequence[Path]) -> Npu:
    """The NPU that the options pick, if the `graphs` are whole and fit. The job closes it."""
    for path in graphs:
        check_package_file(path)
    npu = Npu(job.options.npu_provider, job.options.npu_device)
    job.resources.callback(npu.close)
    if job.options.npu_device and npu.provider == 'board':
        job.options.warn_ignored('npu_device', "it picks a card, and the board's NPU is in use")
    check_fit(npu, job.folder, _total_size(graphs))
    return npu


def _total_size(paths: Sequence[Path]) -> int:
    return sum(path.stat().st_size for path in paths)


class Loader:
    """Constructing it checks the files, then loads the first layer, the post graph and `encoders`.

    The family checks those, and `finish` loads the other layers.
    """

    def __init__(
        self,
        job: LoadJob,
        package: Package,
        layers: Sequence[Path],
        encoders: Sequence[Path],
        chunk_cost: ChunkCost | None = None,
    ) -> None:
        self._job, self._layer_paths = job, layers
        paths = [*layers, package.post, *encoders]
        self._npu = start_npu(job, paths)
        self._opened, self._total = 0, len(paths)
        self._layers = [self._open(layers[0])]
        check_fit(
            self._npu, job.folder, _total_size(paths), len(layers) * buffer_size(self._layers[0])
        )
        self.geometry = ShapeGroups.from_layer(self._layers[0], chunk_cost)
        """The layers' shape groups."""
        if '_together' in layers[0].name and len(self._layers[0].inputs) == 1:
            logger.warning('%s shows no prefill, so prompts are slow. Upgrade the SDK.', layers[0])
        self._post = self._open(package.post)
        self._embeddings = self._embedding_table(package)
        self.encoders = [self._open(path) for path in encoders]

    def vector_count(self, encoder: Graph) -> int:
        """How many image tokens (embeddings) an encoder gives for each item of its batch."""
        shape = encoder.first_output.shape
        if len(shape) < 2 or shape[-1] != self.geometry.width:
            raise encoder.mismatch(
                f'gives {list(shape)}, but the layers are {self.geometry.width} wide'
            )
        return shape[-2]

    def finish(self, family: Family, deepstack: int = 0) -> LocalVlm:
        """The first `deepstack` layers have a picture's features added to their output."""
        self._check_tokenizer(family.tokenizer)
        self._open_other_layers()
        with self._npu.in_use():
            # A middle layer: in SmolVLM's first, a wrong mask causes only a tenth of the error.
            middle = self._layers[len(self._layers) // 2]
            one_layer = HostKvRunner([middle], self._post, self.geometry)
            layout, evidence = detect_mask_layout(
                one_layer, self.geometry, self._embeddings, self._job.cancel
            )
            if layout is MaskLayout.IN_PLACE and self.geometry.axes > 1:
                # With mRoPE a position id is less than the cache index, so keys would be replaced.
                raise middle.mismatch(
                    f'has three position axes, but decodes at {layout.value} ({evidence})'
                )
            runner = self._choose_runner(layout, deepstack)
        facts = {
            'geometry': f'{len(self._layers)} layers, {self.geometry}',
            'decode mask': f'the new token is {layout.value} ({evidence})',
            'KV cache': 'device' if isinstance(runner, DeviceKvRunner) else 'host',
        }
        for name, value in facts.items():
            logger.info('%s: %s', name[0].upper() + name[1:], value)
        decoder = NpuDecoder(
            self._npu, runner, self.geometry, layout, self._embeddings, self._job.folder, deepstack
        )
        return LocalVlm(family, decoder, self._job.resources, self._npu.facts | facts)

    def _open_other_layers(self) -> None:
        first = self._layers[0]
        for path in self._layer_paths[1:]:
            layer = self._open(path)
            if (layer.inputs, layer.outputs) != (first.inputs, first.outputs):
                raise layer.mismatch(f'has other shapes than {first.path.name}')
            self._layers.append(layer)

    def _open(self, path: Path) -> Graph:
        self._job.cancel.check()
        self._opened += 1
        logger.info('Loading %d of %d on the NPU: %s', self._opened, self._total, path.name)
        return self._npu.open(path)

    def _embedding_table(self, package: Package) -> Array:
        """[vocab_size, hidden_size], checked against the layers and the post graph."""
        post, hidden_size = self._post, self.geometry.width
        if len(post.inputs[0]) != 1 or math.prod(post.first_input[1].shape) != hidden_size:
            raise post.mismatch(
                f'takes {post.first_input[1]}, but the layers are {hidden_size} wide'
            )
        if 'output' not in post.outputs[0]:
            raise post.mismatch('gives no logits; it must be built without --post_topk')
        vocab_size = math.prod(post.outputs[0]['output'].shape)
        if package.embeddings.size != vocab_size * hidden_size:
            raise ModelError(
                f'{package.embeddings_file} has {package.embeddings.size:,} values, but the graphs '
                f"need {vocab_size:,} rows of {hidden_size}. It is cut short or another model's; "
                'download it again.'
            )
        return package.embeddings.reshape(vocab_size, hidden_size)

    def _check_tokenizer(self, tokenizer: Tokenizer) -> None:
        highest = max(tokenizer.markers.values(), default=0)
        if highest >= len(self._embeddings):
            raise ModelError(
                f'The tokenizer has the id {highest:,}, but the model has '
                f'{len(self._embeddings):,} tokens. Use the tokenizer.json that belongs to '
                f'{self._job.folder}.'
            )

    def _choose_runner(self, layout: MaskLayout, deepstack: int) -> LayerRunner:
        """The KV cache goes on the device only if that gives exactly the logits of the host's."""
        mode, parts = self._job.options.npu_kv_cache, (self._layers, self._post, self.geometry)
        host = HostKvRunner(*parts)
        if mode == 'host':
            return host
        sample = (self.geometry, layout, self._embeddings, deepstack, self._job.cancel)
        expected, device = sample_logits(host, *sample), None
        try:
            device = DeviceKvRunner(*parts)
            device.bind()
            if np.array_equal(sample_logits(device, *sample), expected):
                return device
            problem = "its logits differ from those of axengine's run()"
        except (*PRIVATE_API_ERRORS, ModelError) as error:
            problem = str(error)
        if mode == 'device':
            raise ModelError(
                f'The KV cache cannot stay on the device ({problem}). '
                f'Set {spelled("npu_kv_cache")} to auto.'
            )
        if device:
            device.unbind()
        logger.warning(
            'The KV cache cannot stay on the device (%s), so answers will be several times slower. '
            'Use axengine 0.1.3.rc3, or report the output of `axvlm doctor --model`.',
            problem,
        )
        return host
