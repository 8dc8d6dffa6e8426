import numpy as np
import pytest
import torch
from torch.nn import functional

from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.experts import Experts
from axvlm_ros.backends.onnx.graph import Graph
from axvlm_ros.backends.onnx.session import Session
from axvlm_ros.engine import Cancel, LoadJob
from test.families import tiny

WIDTH = 512
EXPERTS = Experts(count=6, chosen=2, hidden=256)  # Large enough to be stored in 8 bits.


class Mixture(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gate = torch.nn.Linear(WIDTH, EXPERTS.count, bias=False)
        inward, outward = (WIDTH, EXPERTS.hidden), (EXPERTS.hidden, WIDTH)
        sizes = {'gate_proj': inward, 'up_proj': inward, 'down_proj': outward}
        self.experts = torch.nn.ModuleList(
            torch.nn.ModuleDict({n: torch.nn.Linear(*s, bias=False) for n, s in sizes.items()})
            for _ in range(EXPERTS.count)
        )

    def forward(self, row):
        shares, picks = self.gate(row).softmax(0).topk(EXPERTS.chosen)
        chosen = [self.experts[pick] for pick in picks]
        results = [e.down_proj(functional.silu(e.gate_proj(row)) * e.up_proj(row)) for e in chosen]
        return shares @ torch.stack(results)


@pytest.mark.parametrize(('int8', 'tolerance'), [(False, 1e-5), (True, 0.04)])
def test_each_row_gets_the_mixture_of_its_own_experts(tmp_path, int8, tolerance):
    mixture = tiny.randomise(Mixture())
    tiny.save(tmp_path, {}, mixture.state_dict(), torch.float16)
    with Graph(tmp_path / 'experts.onnx', int8=int8) as graph:
        rows = graph.input('rows', np.float32, 1, 'n', WIDTH)
        graph.output(
            'mixed', EXPERTS.build(graph, rows, Checkpoint.open(tmp_path, Cancel()), WIDTH)
        )
    session = Session(tmp_path / 'experts.onnx', LoadJob(tmp_path))

    for count in (1, 2, 40):  # From most experts idle to all of them busy.
        rows = torch.randn(count, WIDTH, generator=torch.Generator().manual_seed(count))
        [[mixed]] = session.run({'rows': rows.numpy()[None]}, Cancel())
        expected = torch.stack([mixture(row) for row in rows]).numpy()
        errors = np.linalg.norm(mixed - expected, axis=1) / np.linalg.norm(expected, axis=1)
        assert errors.max() < tolerance
