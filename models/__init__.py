"""Trained networks, the scenes they learn from, and their training."""

import os

# ONNX Runtime starts to collect usage reports as it is imported, before any call could stop it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
