"""DeepSeek-VL2-Tiny: dynamic tiling, SigLIP, a mixture of experts, and visual grounding."""
