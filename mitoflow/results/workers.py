"""Fields side by side, one to a core.

Threads suffice, since decoding, OpenCV and the network all release the interpreter lock. Unlike
processes they start at once, share one model, and work from any script or notebook.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
PIXELS_IN_MEMORY = 200_000_000


class Cluster(Protocol):
    """Other machines. A thread here waits on each call that runs there."""

    def slots(self) -> int:
        """How many calls to keep under way."""

    def carry(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The same function, run there."""

    def while_starting(self, work: Callable[[], Result]) -> Result:
        """Do `work` here. A cluster that has yet to start does so meanwhile."""


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def worker_count(sizes: list[int], cores: int) -> int:
    """As many as there are cores, unless the fields are too few, or too large to hold at once."""
    return max(1, min(cores, len(sizes), PIXELS_IN_MEMORY // max(sizes, default=1)))


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """Results in the items' order. Few are started ahead, so an interrupt stops the work soon."""
    import cv2

    with ThreadPoolExecutor(workers) as pool, ExitStack() as afterwards:
        if workers > 1:  # OpenCV's own threads would only compete with ours
            afterwards.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(1)
        started: deque[Future[Result]] = deque()
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > 2 * workers:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
