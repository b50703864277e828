"""The shipped ONNX models and thin typed wrappers over ONNX Runtime."""

import os

# ONNX Runtime would report to Microsoft, and keep an id of the machine. It reads this on import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
