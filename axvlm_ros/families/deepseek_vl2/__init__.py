"""DeepSeek-VL2-Tiny: tiles through a SigLIP tower, a mixture of experts, and boxes in answers."""
