"""Cheers, for understanding only: an autoencoder's round trip, a SigLIP tower and Qwen2."""
