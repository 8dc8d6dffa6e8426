"""SmolVLM and SmolVLM2: a SigLIP tower, a pixel shuffle and a small Llama."""
