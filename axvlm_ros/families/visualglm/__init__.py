"""VisualGLM-6B: an EVA vision encoder, a Q-Former and ChatGLM. Its weights are non-commercial."""
