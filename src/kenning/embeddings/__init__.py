"""Download, cache and run local embedding models and cross-encoders."""

import os

# ONNX Runtime starts reporting to Microsoft as it is imported, too early for its own switch to
# stop that. Every module that imports it, or the hub's client, is in this package.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_VERBOSITY", "error")  # kenning reports a failed download itself
