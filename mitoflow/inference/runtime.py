"""Running an exported graph, without torch."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mitoflow.errors import MitoflowError, last_line
from mitoflow.imaging import Array

Forward = Callable[[Array], Array]
Device = Literal["cpu", "cuda", "remote_cuda"]  # the last is the CPU here, and CUDA on a worker
CUDA = "CUDAExecutionProvider"
# Trying every algorithm would be repeated for each size of image. TF32 would change the counts.
CUDA_OPTIONS = {"cudnn_conv_algo_search": "HEURISTIC", "use_tf32": "0"}
NEEDS_CUDA = (
    "--device cuda needs a CUDA GPU, and the packages onnx and onnxruntime-gpu[cuda,cudnn] "
    "in place of onnxruntime"
)
VALUES_IN_A_BATCH = 150_000


@dataclass(frozen=True)
class Hardware:
    device: Device = "cpu"
    threads: int = 1  # for each call

    def __reduce__(self) -> tuple[type["Hardware"], tuple[Device, int]]:
        """As a cluster's worker gets it."""
        return Hardware, ("cpu" if self.device == "cpu" else "cuda", self.threads)


def load_graph(path: Path, hardware: Hardware) -> Forward:
    """A function of a batch of images that many threads may call at once."""
    return Graph(path.read_bytes(), hardware)


class Graph:
    def __init__(self, content: bytes, hardware: Hardware) -> None:
        import onnxruntime

        self.content, self.device = content, hardware.device
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = hardware.threads
        options.log_severity_level = 3
        # Once glibc has freed a block this large, it reuses smaller ones and maps no fresh pages.
        np.empty(32_000_000, np.uint8)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if hardware.device == "cuda":
            self.session = _cuda_session(content, options)
        else:
            self.session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])

    def __call__(self, images: Array) -> Array:
        return in_full_batches(self._run, images) if self.device == "cuda" else self._run(images)

    def _run(self, images: Array) -> Array:
        return self.session.run(None, {"image": images})[0]

    def __reduce__(self) -> tuple[type["Graph"], tuple[bytes, Hardware]]:
        """A cluster's worker is sent the graph, and has one core to run it with."""
        return Graph, (self.content, Hardware(self.device))


def _cuda_session(content: bytes, options: Any) -> Any:
    import onnxruntime

    if CUDA not in onnxruntime.get_available_providers() or not find_spec("onnx"):
        raise MitoflowError(NEEDS_CUDA)
    from mitoflow.inference.float_graph import in_floats

    onnxruntime.preload_dlls()  # CUDA's libraries, where pip put them
    try:
        session = onnxruntime.InferenceSession(
            in_floats(content), options, [(CUDA, CUDA_OPTIONS)], enable_fallback=False
        )
    except Exception as error:  # the runtime's errors share no other class
        raise MitoflowError(f"{NEEDS_CUDA} ({last_line(error)})") from None
    if CUDA not in session.get_providers():
        raise MitoflowError(NEEDS_CUDA)
    session.disable_fallback()  # or a failure would move the run to the CPU
    return session


def in_batches(forward: Forward, items: Array, size: int = 64) -> Array:
    """`forward` on at least one item, a few at a time, so that memory stays flat."""
    return np.concatenate([forward(items[i : i + size]) for i in range(0, len(items), size)])


def in_full_batches(forward: Forward, items: Array) -> Array:
    """In batches of one size, filled up with zeros: cuDNN plans anew whenever a shape changes."""
    size = int(np.clip(VALUES_IN_A_BATCH // items[0].size, 1, 64))
    filler = np.zeros((-len(items) % size, *items.shape[1:]), items.dtype)
    return in_batches(forward, np.concatenate([items, filler]), size)[: len(items)]


def runtime_facts() -> str:
    import onnxruntime

    on_gpu = CUDA in onnxruntime.get_available_providers()
    return f"ONNX Runtime {onnxruntime.__version__} on the CPU{' or CUDA' if on_gpu else ''}"
