"""MiniCPM-V 4.0: a SigLIP tower, a resampler and a Llama."""
