"""Mllama (Llama 3.2 Vision): a Llama with cross-attention to pictures, and optional audio."""
