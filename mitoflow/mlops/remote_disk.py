"""The driver's disk as a cluster's workers reach it: through an actor on the driver's node."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from itertools import count
from typing import Any

import ray

from mitoflow.disk import Disk, Result
from mitoflow.errors import MitoflowError

CALLS_AT_ONCE = 32


def answer(reference: Any) -> Any:
    """A task's result. An error meant for the user is raised as it was, without Ray's trace."""
    try:
        return ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        raise error.cause if isinstance(error.cause, MitoflowError | OSError) else error from None


class RemoteDisk(Disk):
    remote = True

    def __init__(self) -> None:
        here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
        placed = ray.remote(num_cpus=0, max_concurrency=CALLS_AT_ONCE, label_selector=here)
        self.actor = placed(_DriverFiles).remote()

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return answer(self.actor.call.remote(function, arguments))

    @contextmanager
    def opened(
        self,
        opening: Callable[[], AbstractContextManager[Any]],
        path: Any = None,
        opening_copy: Any = None,
    ) -> Iterator[Any]:
        number = answer(self.actor.open.remote(opening))
        try:
            yield partial(self._read, number)
        finally:
            self.actor.close.remote(number)

    def _read(self, number: int, *arguments: Any) -> Any:
        return answer(self.actor.read.remote(number, arguments))


@contextmanager
def _plain_errors() -> Iterator[None]:
    """A decoder's own kind of error would reach the user wrapped in Ray's trace."""
    try:
        yield
    except MitoflowError:
        raise
    except Exception as error:
        raise OSError(str(error) or type(error).__name__) from None


class _DriverFiles:
    def __init__(self) -> None:
        self.numbers = count()
        self.files: dict[int, tuple[Callable[..., Any], ExitStack]] = {}

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        return function(*arguments)

    def open(self, opening: Callable[[], AbstractContextManager[Any]]) -> int:
        number, held = next(self.numbers), ExitStack()
        with _plain_errors():
            self.files[number] = held.enter_context(opening()), held
        return number

    def read(self, number: int, arguments: tuple[Any, ...]) -> Any:
        with _plain_errors():
            return self.files[number][0](*arguments)

    def close(self, number: int) -> None:
        self.files.pop(number)[1].close()
