import numpy as np
import pytest
import torch
from torch.nn import functional

from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.experts import Experts
from axvlm_ros.backends.onnx.graph import GraphBuilder
from axvlm_ros.backends.onnx.session import Session
from axvlm_ros.engine import Cancel, LoadJob
from test.families import tiny

HIDDEN_SIZE = 512
EXPERTS = Experts(count=6, chosen=2, hidden=256)  # Large enough to be stored in 8 bits.


class Mixture(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gate = torch.nn.Linear(HIDDEN_SIZE, EXPERTS.count, bias=False)
        inward, outward = (HIDDEN_SIZE, EXPERTS.hidden), (EXPERTS.hidden, HIDDEN_SIZE)
        sizes = {'gate_proj': inward, 'up_proj': inward, 'down_proj': outward}
        self.experts = torch.nn.ModuleList(
            torch.nn.ModuleDict({n: torch.nn.Linear(*s, bias=False) for n, s in sizes.items()})
            for _ in range(EXPERTS.count)
        )

    def forward(self, token):
        topk_weights, topk_ids = self.gate(token).softmax(0).topk(EXPERTS.chosen)
        chosen = [self.experts[index] for index in topk_ids]
        results = [
            e.down_proj(functional.silu(e.gate_proj(token)) * e.up_proj(token)) for e in chosen
        ]
        return topk_weights @ torch.stack(results)


@pytest.mark.parametrize(('int8', 'tolerance'), [(False, 1e-5), (True, 0.04)])
def test_each_token_gets_the_mixture_of_its_top_k_experts(tmp_path, int8, tolerance):
    mixture = tiny.randomise(Mixture())
    tiny.save(tmp_path, {}, mixture.state_dict(), torch.float16)
    with GraphBuilder(tmp_path / 'experts.onnx', int8=int8) as graph:
        tokens = graph.input('x', np.float32, 1, 'n', HIDDEN_SIZE)
        graph.output(
            'mixed', EXPERTS.build(graph, tokens, Checkpoint.open(tmp_path, Cancel()), HIDDEN_SIZE)
        )
    session = Session(tmp_path / 'experts.onnx', LoadJob(tmp_path))

    for count in (1, 2, 40):  # From most experts idle to all of them busy.
        tokens = torch.randn(count, HIDDEN_SIZE, generator=torch.Generator().manual_seed(count))
        [[mixed]] = session.run({'x': tokens.numpy()[None]}, Cancel())
        expected = torch.stack([mixture(token) for token in tokens]).numpy()
        errors = np.linalg.norm(mixed - expected, axis=1) / np.linalg.norm(expected, axis=1)
        assert errors.max() < tolerance
