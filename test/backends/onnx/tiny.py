"""Tiny random checkpoints, and helpers that convert and run them."""

import numpy as np
import torch
from safetensors.torch import save_file
from transformers import LlamaConfig, LlamaForCausalLM

from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.decoder import OnnxDecoder
from axvlm_ros.backends.onnx.graph import GraphBuilder
from axvlm_ros.backends.onnx.llama import Llama
from axvlm_ros.backends.onnx.session import Session
from axvlm_ros.engine import Cancel, Chunk, LoadJob, Options


def randomise(module, seed=0):
    """Randomise every parameter, norms and biases too: zeros and ones would hide mistakes."""
    generator = torch.Generator().manual_seed(seed)
    for name, tensor in module.named_parameters():
        noise = torch.randn(tensor.shape, generator=generator)
        if tensor.ndim > 1:
            tensor.data = noise / tensor[0].numel() ** 0.5
        else:
            tensor.data = 0.2 * noise + name.endswith('weight')
    return module.eval().requires_grad_(False)


def save_checkpoint(module, folder):
    """Write a module's tensors as a checkpoint, and open it."""
    tensors = {name: tensor.clone() for name, tensor in module.state_dict().items()}
    save_file(tensors, folder / 'model.safetensors')
    return Checkpoint.open(folder)


def tiny_llama(**changes):
    sizes = {
        'hidden_size': 48,
        'intermediate_size': 80,
        'num_hidden_layers': 2,
        'num_attention_heads': 4,
        'num_key_value_heads': 2,
        'head_dim': 16,
        'vocab_size': 100,
        'max_position_embeddings': 1024,
    }
    return randomise(LlamaForCausalLM(LlamaConfig(**sizes | changes)))


def decoder_of(model, folder, architecture=Llama, cross_attention_inputs=None, **fields):
    checkpoint = save_checkpoint(model, folder)
    head = None if model.config.tie_word_embeddings else checkpoint / 'lm_head'
    llama = architecture.from_config(model.config.to_dict(), **fields)
    llama.write(folder, checkpoint / 'model', head)
    return OnnxDecoder(folder, LoadJob(folder, Options(cpu_threads=1)), cross_attention_inputs)


def chunk_of(decoder, ids, start=0, *, positions=None, outputs=None, **fields):
    """By default the positions count on from `start`, and every token's logits are requested."""
    positions = np.arange(start, start + len(ids)) if positions is None else positions
    outputs = range(len(ids)) if outputs is None else outputs
    return Chunk(start, decoder.embed(ids), np.atleast_2d(positions), outputs, **fields)


def session_of(folder, build, example, job=None):
    """The graph of `build(graph, x)`, for an input `x` of the type and rank of `example`."""
    with GraphBuilder(folder / 'part.onnx') as graph:
        axes = [f'axis{axis}' for axis in range(example.ndim)]
        graph.output('y', build(graph, graph.input('x', example.dtype, *axes)))
    return Session(graph.path, job or LoadJob(folder, Options(cpu_threads=1)))


def run_graph(folder, build, array):
    return session_of(folder, build, array).run({'x': array}, Cancel())[0]
