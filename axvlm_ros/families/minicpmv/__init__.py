"""MiniCPM-V 4.0: a SigLIP vision encoder, a perceiver resampler and a Llama."""
