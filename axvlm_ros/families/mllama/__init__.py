"""Mllama (Llama 3.2 Vision): a Llama that sees pictures by cross-attention, and may hear clips."""
