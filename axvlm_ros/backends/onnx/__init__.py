"""The CPU backend: ONNX Runtime graphs, written straight from safetensors and kept in a cache.

Importing this package needs the `cpu` extra.
"""

import os

# ONNX Runtime reads this when it is first imported, and would otherwise report to its vendor.
os.environ.setdefault('ORT_DISABLE_TELEMETRY', '1')
