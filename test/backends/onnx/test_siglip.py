"""The SigLIP graph against transformers."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from transformers import SiglipVisionConfig, SiglipVisionModel

from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.layers import normalize_pixels
from axvlm_ros.backends.onnx.siglip import Siglip, SiglipNames
from test.backends.onnx.tiny import randomise, run_graph, save_checkpoint

MEAN, STD = (0.4, 0.5, 0.6), (0.2, 0.3, 0.4)
# Like SigLIP-400M's, the image size is no multiple of the patch size.
TILES = np.random.default_rng(0).integers(0, 256, (2, 30, 30, 3), np.uint8)
PIXELS = torch.tensor((TILES / 255 - MEAN) / STD, dtype=torch.float32).permute(0, 3, 1, 2)


@pytest.fixture
def model():
    config = SiglipVisionConfig(
        hidden_size=24,
        intermediate_size=40,
        num_hidden_layers=2,
        num_attention_heads=3,
        image_size=30,
        patch_size=7,
    )
    whole = randomise(SiglipVisionModel(config))
    return getattr(whole, 'vision_model', whole)


def assert_equals_model(model, siglip, weights, position_ids=None):
    def build(graph, tiles):
        return siglip.build(graph, normalize_pixels(graph, tiles, MEAN, STD), weights, position_ids)

    actual = run_graph(weights.folder, build, TILES)
    np.testing.assert_allclose(actual, model(PIXELS).last_hidden_state, atol=1e-4)


def test_features_equal_those_of_transformers(model, tmp_path):
    assert_equals_model(
        model, Siglip.from_config(model.config.to_dict()), save_checkpoint(model, tmp_path)
    )


def test_position_ids_index_the_position_embeddings(model, tmp_path):
    ids = np.random.default_rng(0).integers(0, 16, 16)
    model.embeddings.position_ids = torch.tensor(ids)[None]
    siglip = Siglip.from_config(model.config.to_dict())
    assert_equals_model(model, siglip, save_checkpoint(model, tmp_path), ids)


def test_a_checkpoint_may_fuse_and_rename_its_tensors(model, tmp_path):
    tensors = dict(model.state_dict())
    for name in [name for name in tensors if 'q_proj' in name]:
        parts = [tensors.pop(name.replace('q_proj', f'{part}_proj')) for part in 'qkv']
        tensors[name.replace('self_attn.q_proj', 'qkv')] = torch.cat(parts)
    tensors['pos_embed'] = tensors.pop('embeddings.position_embedding.weight')[None]
    save_file(tensors, tmp_path / 'model.safetensors')
    names = SiglipNames(qkv=('qkv',), positions='pos_embed', positions_batched=True)
    siglip = replace(Siglip.from_config(model.config.to_dict()), names=names)
    assert_equals_model(model, siglip, Checkpoint.open(tmp_path))
