"""Cheers, for image understanding only: a VAE, a SigLIP vision encoder and Qwen2."""
