"""Putting a package on the NPU, in the order that finds a fault with the least loaded."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from axvlm_ros.backends.axera.decoder import NpuDecoder
from axvlm_ros.backends.axera.feeds import Convention
from axvlm_ros.backends.axera.files import Array, check_package_file
from axvlm_ros.backends.axera.geometry import Geometry
from axvlm_ros.backends.axera.graph import Graph
from axvlm_ros.backends.axera.npu import Npu
from axvlm_ros.backends.axera.package import Package
from axvlm_ros.backends.axera.ports import UNEXPECTED_BINDINGS
from axvlm_ros.backends.axera.probes import fingerprint, settle_convention
from axvlm_ros.backends.axera.resident import ResidentStack
from axvlm_ros.backends.axera.stack import HostStack, Stack
from axvlm_ros.engine import Family, LoadJob, LocalVlm, Tokenizer
from axvlm_ros.errors import ModelError

logger = logging.getLogger(__name__)


class Loader:
    """Constructing it checks the files, then loads the first layer, the post graph and `encoders`.

    The family checks those, and `finish` loads the other layers.
    """

    def __init__(
        self, job: LoadJob, package: Package, layers: Sequence[Path], encoders: Sequence[Path]
    ) -> None:
        self._job, self._layer_paths = job, layers
        paths = [*layers, package.post, *encoders]
        for path in paths:
            check_package_file(path)
        self._npu = Npu(job.options.npu_provider, job.options.npu_device)
        job.resources.callback(self._npu.close)
        self._check_room(paths)
        self._opened, self._total = 0, len(paths)
        self._layers = [self._open(layers[0])]
        self.geometry = Geometry.of(self._layers[0])
        if '_together' in layers[0].name and len(self._layers[0].inputs) == 1:
            logger.warning('%s shows no prefill, so prompts are slow. Upgrade the SDK.', layers[0])
        self._post = self._open(package.post)
        self._embeddings = self._shaped_embeddings(package)
        self.encoders = [self._open(path) for path in encoders]

    def vector_count(self, encoder: Graph) -> int:
        """How many vectors for the language model an encoder gives for each item of its batch."""
        shape = encoder.first_output.shape
        if len(shape) < 2 or shape[-1] != self.geometry.width:
            raise encoder.mismatch(
                f'gives {list(shape)}, but the layers are {self.geometry.width} wide'
            )
        return shape[-2]

    def finish(self, family: Family) -> LocalVlm:
        self._check_tokenizer(family.tokenizer)
        self._open_other_layers()
        with self._npu.in_use():
            # Not the first: in SmolVLM's, a wrong mask shows a tenth as much as in the others.
            one_layer = HostStack([self._layers[len(self._layers) // 2]], self._post, self.geometry)
            convention, evidence = settle_convention(
                one_layer, self.geometry, self._embeddings, self._job.cancel
            )
            stack = self._stack(convention)
        facts = {
            'geometry': f'{len(self._layers)} layers, {self.geometry}',
            'decode mask': f'the new token is {convention.value} ({evidence})',
            'KV cache': 'device' if isinstance(stack, ResidentStack) else 'host',
        }
        for name, value in facts.items():
            logger.info('%s: %s', name[0].upper() + name[1:], value)
        decoder = NpuDecoder(self._npu, stack, self.geometry, convention, self._embeddings)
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

    def _check_room(self, paths: Sequence[Path]) -> None:
        needed, free = sum(path.stat().st_size for path in paths), self._npu.free_memory
        if free is not None and needed > free:
            raise ModelError(
                f'The model needs over {needed >> 20:,} MiB of NPU memory (CMM), and '
                f'{free >> 20:,} MiB are free. Stop what else uses it, reboot to regain what a '
                'killed process held, or pick a smaller model.'
            )

    def _shaped_embeddings(self, package: Package) -> Array:
        """[vocabulary, width], once the table, the layers and the post graph agree on both."""
        post, width = self._post, self.geometry.width
        if len(post.inputs[0]) != 1 or math.prod(post.first_input[1].shape) != width:
            raise post.mismatch(f'takes {post.first_input[1]}, but the layers are {width} wide')
        if 'output' not in post.outputs[0]:
            raise post.mismatch('gives no logits; it must be built without --post_topk')
        vocabulary = math.prod(post.outputs[0]['output'].shape)
        if package.embeddings.size != vocabulary * width:
            raise ModelError(
                f'{package.embeddings_file} has {package.embeddings.size:,} values, but the graphs '
                f"need {vocabulary:,} rows of {width}. It is cut short or another model's; "
                'download it again.'
            )
        return package.embeddings.reshape(vocabulary, width)

    def _check_tokenizer(self, tokenizer: Tokenizer) -> None:
        highest = max(tokenizer.markers.values(), default=0)
        if highest >= len(self._embeddings):
            raise ModelError(
                f'The tokenizer has the id {highest:,}, but the model has '
                f"{len(self._embeddings):,} tokens. Use the model's own tokenizer.json."
            )

    def _stack(self, convention: Convention) -> Stack:
        """The resident stack, if it gives the very logits of axengine's public `run`."""
        mode, parts = self._job.options.npu_kv_cache, (self._layers, self._post, self.geometry)
        host = HostStack(*parts)
        if mode == 'host':
            return host
        probe = (self.geometry, convention, self._embeddings, self._job.cancel)
        expected, resident = fingerprint(host, *probe), None
        try:
            resident = ResidentStack(*parts)
            resident.connect()
            if np.array_equal(fingerprint(resident, *probe), expected):
                return resident
            problem = "its logits differ from those of axengine's run()"
        except (*UNEXPECTED_BINDINGS, ModelError) as error:
            problem = str(error)
        if mode == 'device':
            raise ModelError(
                f'The KV cache cannot stay on the device ({problem}). Set npu.kv_cache to auto.'
            )
        if resident:
            resident.disconnect()
        logger.warning(
            'The KV cache cannot stay on the device (%s), so answers will be several times slower. '
            'Use axengine 0.1.3.rc3, or report the output of `axvlm doctor --model`.',
            problem,
        )
        return host
