"""DeepSeek-VL2-Tiny's language model: DeepSeekMoE, with ordinary multi-head attention."""

from __future__ import annotations

from dataclasses import dataclass

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.decoder_graph import DecoderBuilder
from axvlm_ros.backends.onnx.experts import Experts
from axvlm_ros.backends.onnx.graph import Value
from axvlm_ros.backends.onnx.layers import swiglu
from axvlm_ros.backends.onnx.llama import Llama


@dataclass(frozen=True, kw_only=True)
class LanguageModel(Llama):
    """A Llama whose later layers have shared and routed experts in place of the MLP."""

    experts: Experts
    shared_intermediate_size: int
    first_k_dense_replace: int

    @classmethod
    def from_language_config(cls, config: Config) -> LanguageModel:
        size = config['moe_intermediate_size']
        if config['num_experts_per_tok'] > (count := config['n_routed_experts']):
            raise config.invalid('num_experts_per_tok', f'there are {count} experts')
        return cls.from_config(
            config,
            experts=Experts(count, config['num_experts_per_tok'], size),
            shared_intermediate_size=size * config['n_shared_experts'],
            first_k_dense_replace=config.get('first_k_dense_replace', 0),
        )

    def feed_forward(
        self, graph: DecoderBuilder, rows: Value, weights: Checkpoint, index: int
    ) -> Value:
        if index < self.first_k_dense_replace:
            return super().feed_forward(graph, rows, weights, index)
        shared = swiglu(
            graph, rows, weights / 'shared_experts', self.width, self.shared_intermediate_size
        )
        return graph.op('Add', shared, self.experts.build(graph, rows, weights, self.width))
