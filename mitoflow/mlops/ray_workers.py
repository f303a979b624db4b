"""Fields and movies on a Ray cluster, through the same functions that run them on one machine."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from mitoflow import disk, startup
from mitoflow.errors import MitoflowError, last_line
from mitoflow.mlops.cluster import EMBEDDED, preloading, ray_session
from mitoflow.mlops.environment import with_defaults
from mitoflow.results.workers import Cluster, Result

FEWEST_SLOTS = 8  # waiting tasks are what makes an autoscaler add nodes
TASKS_ON_A_GPU = 8  # most of a task is work for its core


def preloading_workers(address: str | None, assay: str) -> AbstractContextManager[None]:
    """Entered before a command's own imports, an embedded Ray's workers import alongside."""
    needed = [__name__, "mitoflow.results.recording", f"mitoflow.assays.{assay}.predict"]
    return preloading(needed if address == EMBEDDED else [])


@contextmanager
def cluster_at(address: str | None, device: str = "cpu") -> Iterator[Cluster | None]:
    """None without an address: the work then stays on this machine."""
    if not address:
        yield None
        return
    with with_defaults(), ExitStack() as afterwards:
        cluster = _RayCluster(address, device, afterwards)
        # Ray forks as it starts, which can hang a threaded BLAS that is at work. The command's
        # has one thread, so only there can the start wait to go alongside the planning.
        if not (address == EMBEDDED and startup.own_process):
            cluster.join()
        yield cluster


class _RayCluster:
    def __init__(self, address: str, device: str, afterwards: ExitStack) -> None:
        self.address, self.device, self.afterwards = address, device, afterwards
        self.home: disk.Disk | None = None

    def join(self) -> None:
        if not self.home:
            self.home = self.afterwards.enter_context(_joined(self.address, self.device))

    def while_starting(self, work: Callable[[], Result]) -> Result:
        if self.home:
            return work()
        with ThreadPoolExecutor(1) as beside:  # Ray's processes end with the thread that made them
            working = beside.submit(work)
            self.join()
            return working.result()

    def slots(self) -> int:
        self.join()
        import ray

        return max(FEWEST_SLOTS, 2 * int(ray.cluster_resources().get("CPU", 0)))

    def carry(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self.join()
        import ray

        from mitoflow.mlops.remote_disk import answer

        gpus = 1 / TASKS_ON_A_GPU if self.device == "cuda" else 0
        # Without `max_calls`, Ray would start a new process for each task that uses a GPU.
        task = ray.remote(num_cpus=1, num_gpus=gpus, max_calls=0, enable_task_events=False)(_run)
        shared = [ray.put((function, self.home))]  # in a list, so that Ray leaves it packed
        return lambda *arguments: answer(task.remote(shared, arguments))


@contextmanager
def _joined(address: str, device: str) -> Iterator[disk.Disk]:
    with ray_session(address) as session:
        import ray

        from mitoflow.mlops.ray_node import gpus_within_reach

        if device == "cuda" and not gpus_within_reach():
            raise MitoflowError(f"the Ray cluster at {address} has no GPU; leave out --device")
        try:
            yield session.disk
        except ray.exceptions.RayError as error:
            cause = last_line(error).rpartition(f"{MitoflowError.__name__}: ")[2]
            raise MitoflowError(f"the Ray cluster at {address} failed: {cause}") from None


def _run(shared: list[Any], arguments: tuple[Any, ...]) -> Any:
    function, disk.home = _unpacked(shared[0])
    return function(*arguments)


@lru_cache(1)
def _unpacked(reference: Any) -> tuple[Callable[..., Any], disk.Disk]:
    """A worker loads the model once."""
    import cv2
    import ray

    cv2.setNumThreads(1)
    return ray.get(reference)
