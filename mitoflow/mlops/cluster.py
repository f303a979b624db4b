"""Ray: embedded and on loopback, unless RAY_ADDRESS names a cluster. Import this before `ray`."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mitoflow.batch.workers import usable_cores
from mitoflow.errors import MitoflowError
from mitoflow.mlops.workspace import Workspace

EMBEDDED = not os.environ.get("RAY_ADDRESS")
if EMBEDDED:
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on Linux too, this binds to loopback
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.3")
os.environ.setdefault("RAY_AIR_NEW_OUTPUT", "0")  # the new one prints even when told not to
os.environ.setdefault("TUNE_DISABLE_AUTO_CALLBACK_LOGGERS", "1")  # MLflow keeps the record

import ray  # noqa: E402

OBJECT_STORE_BYTES = 1_000_000_000  # what does not fit spills to disk


@dataclass(frozen=True)
class Share:
    """What each of the processes that run side by side gets."""

    cpus: float
    gpus: int

    @property
    def threads(self) -> int:
        return max(1, int(self.cpus))

    @property
    def resources(self) -> dict[str, float]:
        return {"CPU": self.cpus} | ({"GPU": self.gpus} if self.gpus else {})


@contextmanager
def ray_session(workspace: Workspace, processes: int) -> Iterator[Share]:
    own = {
        "address": "local",
        "num_cpus": usable_cores(),
        "include_dashboard": False,
        "object_store_memory": OBJECT_STORE_BYTES,
    }
    try:
        ray.init(logging_level=logging.ERROR, log_to_driver=False, **(own if EMBEDDED else {}))
    except ConnectionError as error:
        raise MitoflowError(f"the Ray cluster in RAY_ADDRESS does not answer: {error}") from None
    try:
        yield _share(processes, workspace.sections["compute"].gpu)
    finally:
        ray.shutdown()


@contextmanager
def training_errors() -> Iterator[None]:
    import ray.train

    try:
        yield
    except ray.train.TrainingFailedError as error:
        raise MitoflowError(f"training failed: {str(error).strip().splitlines()[-1]}") from None


def _share(processes: int, wants_gpu: bool | None) -> Share:
    resources = ray.cluster_resources()
    gpus = resources.get("GPU", 0)
    if EMBEDDED and (wants_gpu or (wants_gpu is None and gpus)) and gpus < processes:
        raise MitoflowError(
            f"{processes} process(es) need a GPU each and there are {gpus:.0f}; see compute.gpu"
        )
    smallest = min(node["Resources"]["CPU"] for node in ray.nodes() if node["Resources"].get("CPU"))
    even = resources["CPU"] / processes
    cpus = min(smallest, int(even)) if even >= 1 else int(even * 100) / 100
    return Share(cpus, int(gpus > 0 if wants_gpu is None else wants_gpu))


def use_cores(threads: int) -> None:
    """A Ray worker starts with one thread."""
    import cv2
    import torch

    torch.set_num_threads(threads)
    cv2.setNumThreads(1)
