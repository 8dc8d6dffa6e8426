"""VisualGLM-6B: an EVA tower and a Q-Former before ChatGLM. Its weights are non-commercial."""
