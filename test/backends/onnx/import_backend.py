"""For a fresh interpreter: import the backend's package, and print the state that it leaves."""

import os
import sys

import axvlm_ros.backends.onnx  # noqa: F401

print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)
