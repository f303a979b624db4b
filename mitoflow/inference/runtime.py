"""Running an exported graph, without torch."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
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
PIXELS_IN_A_BATCH = 20_000_000


@dataclass(frozen=True)
class Hardware:
    device: Device = "cpu"
    threads: int = 1  # for each call

    def __reduce__(self) -> tuple[type["Hardware"], tuple[Device, int]]:
        """As a cluster's worker gets it."""
        return Hardware, ("cpu" if self.device == "cpu" else "cuda", self.threads)


def load_graph(path: Path, hardware: Hardware) -> Forward:
    """A function of a batch of images that many threads may call at once."""
    graph = Graph(path.read_bytes(), hardware)
    return Batcher(graph) if hardware.device == "cuda" else graph


class Graph:
    def __init__(self, content: bytes, hardware: Hardware) -> None:
        import onnxruntime

        self.content, self.device = content, hardware.device
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = hardware.threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if hardware.device == "cuda":
            self.session = _cuda_session(content, options)
        else:
            self.session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])

    def __call__(self, images: Array) -> Array:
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


class Batcher:
    """Joins the calls that arrive while the device is busy into one batch."""

    def __init__(self, forward: Forward) -> None:
        self.forward = forward
        self.waiting: list[tuple[Array, Future[Array]]] = []
        self.device = threading.Lock()

    def __call__(self, image: Array) -> Array:
        answer: Future[Array] = Future()
        self.waiting.append((image, answer))
        with self.device:
            while not answer.done():
                self._run_oldest()
        return answer.result()

    def _run_oldest(self) -> None:
        first = self.waiting[0][0]
        places = [
            i for i, (image, _) in enumerate(self.waiting) if image.shape[1:] == first.shape[1:]
        ]
        places = places[: max(1, PIXELS_IN_A_BATCH // first.size)]
        images, answers = zip(*(self.waiting.pop(i) for i in reversed(places)), strict=True)
        try:
            ends = np.cumsum([len(image) for image in images])[:-1]
            outputs = np.split(self.forward(np.concatenate(images)), ends)
        except Exception as error:  # each caller gets it, and none is left waiting
            for answer in answers:
                answer.set_exception(error)
        else:
            for answer, output in zip(answers, outputs, strict=True):
                answer.set_result(output)


def runtime_facts() -> str:
    import onnxruntime

    on_gpu = CUDA in onnxruntime.get_available_providers()
    return f"ONNX Runtime {onnxruntime.__version__} on the CPU{' or CUDA' if on_gpu else ''}"
