"""Ray: embedded and on loopback, unless an address names a cluster.

Ray reads its settings when it is imported, so other modules import it inside their functions.
"""

import logging
import os
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from mitoflow.disk import Disk
from mitoflow.errors import MitoflowError
from mitoflow.mlops import worker_launcher
from mitoflow.mlops.fork_server import fork_server
from mitoflow.startup import importing, no_collection

EMBEDDED = "local"
OBJECT_STORE_BYTES = 1_000_000_000  # what does not fit spills to disk
JOIN = "this machine must be one of its nodes: ray start --address HOST:6379 --num-cpus 0"
SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.3",
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
    "RAY_TRAIN_METRICS_ENABLED": "0",
    "RAY_AIR_NEW_OUTPUT": "0",  # the new one prints even when told not to
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # MLflow keeps the record
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
}
EVERY_WORKER_IMPORTS = "mitoflow.mlops.ray_node", "ray.tune", "pydantic.v1"
ON_DEMAND = {"enable_worker_prestart": False, "prestart_worker_first_driver": False}
ON_LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this binds to loopback
    "RAY_worker_niceness": "0",  # or any other program starves the training
    **dict.fromkeys(
        ["GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"] * (sys.platform != "win32"),
        "lo0" if sys.platform == "darwin" else "lo",
    ),
}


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


@dataclass(frozen=True)
class Session:
    embedded: bool
    disk: Disk  # this machine's, as a worker reaches it

    def share(self, processes: int, wants_gpu: bool | None, cores: int | None = None) -> Share:
        import ray

        from mitoflow.mlops.ray_node import gpus_within_reach

        gpus = gpus_within_reach()
        gpu = int(gpus > 0 if wants_gpu is None else wants_gpu)
        if self.embedded and gpu and gpus < processes:
            raise MitoflowError(
                f"{processes} process(es) need a GPU each and there are {gpus:.0f}; see compute.gpu"
            )
        # A cluster that scales from nothing has no cores until they are asked for.
        nodes = [n for node in ray.nodes() if (n := node["Resources"].get("CPU"))] or [1]
        if self.embedded and cores and cores * processes > nodes[0]:
            raise MitoflowError(
                f"compute.cores asks for {cores * processes}, and there are {nodes[0]:.0f}"
            )
        if cores:
            return Share(cores, gpu)
        if self.embedded and processes > nodes[0]:
            return Share(int(100 * nodes[0] / processes) / 100, gpu)
        fitting = (
            each
            for each in range(int(min(nodes)), 0, -1)
            if sum(node // each for node in nodes) >= processes
        )
        return Share(next(fitting, 1), gpu)


def is_embedded() -> bool:
    return (os.environ.get("RAY_ADDRESS") or EMBEDDED) == EMBEDDED


@contextmanager
def preloading(modules: Sequence[str]) -> Iterator[None]:
    """The workers of an embedded Ray that starts inside have these modules imported already.

    Enter it early. Only on Linux is it safe to fork after such imports.
    """
    if not modules or not is_embedded() or sys.platform != "linux":
        yield
        return
    _set_defaults(local=True)
    with fork_server([*EVERY_WORKER_IMPORTS, *modules]):
        yield


def _set_defaults(local: bool) -> None:
    for name, value in (SETTINGS | (ON_LOOPBACK if local else {})).items():
        os.environ.setdefault(name, value)


@contextmanager
def ray_session(address: str | None = None) -> Iterator[Session]:
    """`address` is HOST:PORT, `auto` or `local`; by default RAY_ADDRESS, and then `local`."""
    address = address or os.environ.get("RAY_ADDRESS") or EMBEDDED
    local = address == EMBEDDED or (address != "auto" and _reach(address).startswith("127."))
    _set_defaults(local)
    with importing():
        import ray

        from mitoflow.mlops.remote_disk import RemoteDisk

    with ExitStack() as afterwards:
        if not ray.is_initialized():  # a script's own session is used, and left running
            afterwards.callback(_stop)
            _start(address)
        yield Session(True, Disk()) if address == EMBEDDED else Session(False, RemoteDisk())


def _stop() -> None:
    """If another thread's garbage collection frees a reference meanwhile, Ray ends the process."""
    import ray

    with no_collection():
        ray.shutdown()


def _reach(address: str) -> str:
    """The head's IP address. Ray itself would wait for minutes on one that is down."""
    if "://" in address:
        raise MitoflowError(f"{address}: give the head's HOST:PORT, and {JOIN}")
    try:
        place = urlsplit(f"//{address}")
        with socket.create_connection((place.hostname, place.port or 6379), 10) as connection:
            return connection.getpeername()[0]
    except (OSError, ValueError) as error:
        raise MitoflowError(f"the Ray cluster at {address} does not answer: {error}") from None


def _start(address: str) -> None:
    import ray

    from mitoflow.mlops.ray_node import launch_workers_with, leave_out
    from mitoflow.results.workers import usable_cores

    quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
    if address == EMBEDDED:
        leave_out("api_server", "monitor", "log_monitor")  # the last two only slow the start
        forking = worker_launcher.SOCKET in os.environ
        launch_workers_with(worker_launcher.__file__ if forking else None)
        ray.init(
            address,
            num_cpus=usable_cores(),
            object_store_memory=OBJECT_STORE_BYTES,
            _system_config=ON_DEMAND if forking else None,
            **quiet,
        )
        return
    try:
        code = {"py_modules": [str(Path(__file__).parents[1])], "excludes": ["__pycache__"]}
        ray.init(address, runtime_env=code, **quiet)
    except ray.exceptions.AuthenticationError:
        raise MitoflowError(
            f"the Ray cluster at {address} needs its token in RAY_AUTH_TOKEN"
        ) from None
    except (ConnectionError, RuntimeError) as error:
        raise MitoflowError(
            f"cannot use the Ray cluster at {address} ({str(error).splitlines()[0]}); "
            f"RAY_AUTH_TOKEN must hold its token, and {JOIN}"
        ) from None


def use_cores(threads: int) -> None:
    """A Ray worker starts with one thread."""
    with importing():
        import cv2
        import torch

    torch.set_num_threads(threads)
    cv2.setNumThreads(1)
