"""SmolVLM and SmolVLM2: a SigLIP vision encoder, a pixel shuffle and a small Llama."""
