"""Fields and movies on a Ray cluster, through the same functions that run them on one machine."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from mitoflow import disk
from mitoflow.errors import MitoflowError, last_line
from mitoflow.mlops.cluster import ray_session
from mitoflow.mlops.environment import with_defaults
from mitoflow.results.workers import Cluster

FEWEST_SLOTS = 8  # waiting tasks are what makes an autoscaler add nodes
TASKS_ON_A_GPU = 8  # most of a task is work for its core


@contextmanager
def cluster_at(address: str | None, device: str = "cpu") -> Iterator[Cluster | None]:
    """None without an address: the work then stays on this machine."""
    if not address:
        yield None
        return
    with with_defaults(), ray_session(address) as session:
        import ray

        from mitoflow.mlops.ray_node import gpus_within_reach
        from mitoflow.mlops.remote_disk import answer

        if device == "cuda" and not gpus_within_reach():
            raise MitoflowError(f"the Ray cluster at {address} has no GPU; leave out --device")
        gpus = 1 / TASKS_ON_A_GPU if device == "cuda" else 0
        # Without `max_calls`, Ray would start a new process for each task that uses a GPU.
        task = ray.remote(num_cpus=1, num_gpus=gpus, max_calls=0)(_run)

        def carry(function: Callable[..., Any]) -> Callable[..., Any]:
            shared = [ray.put((function, session.disk))]  # in a list, so that Ray leaves it packed
            return lambda *arguments: answer(task.remote(shared, arguments))

        try:
            yield Cluster(max(FEWEST_SLOTS, 2 * int(ray.cluster_resources().get("CPU", 0))), carry)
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
