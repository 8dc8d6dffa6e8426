"""Where a model runs: the Axera NPU, ONNX Runtime on the CPU, or a server."""
