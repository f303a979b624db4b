"""The one training loop, with its devices, optimisers, checkpoints and export. Plain torch."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when ONNX Runtime is imported
