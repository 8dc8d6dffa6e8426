"""A graph loaded into ONNX Runtime, whose runs can be canceled."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import onnxruntime as ort

from axvlm_ros.backends.onnx.checkpoint import Tensor
from axvlm_ros.engine import Cancel, Floats, LoadJob, Options
from axvlm_ros.errors import ModelError


class Session:
    """The graph in `path`, with the job's options. It is freed with the job's resources."""

    def __init__(self, path: Path, job: LoadJob) -> None:
        job.cancel.check()
        self.path = path
        try:
            self._session = ort.InferenceSession(
                os.fspath(path), _session_options(job.options), providers=['CPUExecutionProvider']
            )
            inputs = {node.name: node.shape for node in self._session.get_inputs()}
        except Exception as error:  # ONNX Runtime's errors share no narrower type.
            raise ModelError(
                f'ONNX Runtime cannot load {path} ({error}). Download or export it again; '
                'if it is a converted model, check config.json and upgrade onnxruntime.'
            ) from error
        job.resources.callback(delattr, self, '_session')
        self.inputs: dict[str, list[int | str]] = inputs
        """The shape of each input."""

    def run(self, inputs: Mapping[str, Tensor], cancel: Cancel) -> list[Floats]:
        """All the outputs, in the order of their declaration."""
        with self._run_options(cancel) as options:
            return list(self._session.run(None, inputs, options))

    def bind(self, buffers: Mapping[tuple[str, str], Floats]) -> ort.IOBinding:
        """Bind each array to an (input, output) pair of names, so that runs update it in place."""
        binding = self._session.io_binding()
        for (input_name, output_name), array in buffers.items():
            buffer = ('cpu', 0, array.dtype, array.shape, array.ctypes.data)
            binding.bind_input(input_name, *buffer)
            binding.bind_output(output_name, *buffer)
        return binding

    def run_bound(
        self, binding: ort.IOBinding, inputs: Mapping[str, Tensor], output: str, cancel: Cancel
    ) -> Floats:
        """One output of a run with `inputs` and the bound buffers."""
        for name, array in inputs.items():
            binding.bind_cpu_input(name, array)
        binding.bind_output(output)
        with self._run_options(cancel) as options:
            self._session.run_with_iobinding(binding, options)
        outputs = binding.get_outputs_as_ortvaluevector()  # get_outputs would wrap every buffer.
        result: Floats = outputs[len(outputs) - 1].numpy().copy()
        return result

    @contextmanager
    def _run_options(self, cancel: Cancel) -> Iterator[ort.RunOptions]:
        options = ort.RunOptions()
        with cancel.interrupting(lambda: setattr(options, 'terminate', True)):
            try:
                yield options
            except Exception as error:
                raise ModelError(f'ONNX Runtime failed to run {self.path}: {error}') from error


def thread_count(options: Options) -> int:
    """`cpu_threads`, or else the number of cores that this process may use."""
    if options.cpu_threads:
        return options.cpu_threads
    if hasattr(os, 'sched_getaffinity'):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def facts(options: Options) -> dict[str, str]:
    """How this backend runs, for `Vlm.facts`."""
    return {
        'backend': 'cpu',
        'runtime': f'onnxruntime {ort.__version__}',
        'threads': str(thread_count(options)),
    }


def _session_options(options: Options) -> ort.SessionOptions:
    session_options = ort.SessionOptions()
    session_options.intra_op_num_threads = thread_count(options)
    # The graphs are written fused already, so the optimiser would only slow the load.
    session_options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Otherwise the encoder's idle threads spin on the cores that the decoder needs.
    session_options.add_session_config_entry('session.force_spinning_stop', '1')
    session_options.log_severity_level = 4  # Errors arrive as exceptions, and a cancel is not one.
    session_options.enable_mem_pattern = False  # It would keep a plan for every prompt length.
    return session_options
