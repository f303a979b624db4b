"""The disk of the machine that a command was given on. A cluster's workers do not share it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")
Reader = TypeVar("Reader", bound=Callable[..., Any])


class Disk:
    """Runs the functions that touch its files."""

    remote = False

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return function(*arguments)

    def copy_of(self, path: Path) -> Path | None:
        """On a worker's own disk, if the file is worth sending there."""
        return None

    def opened(
        self,
        opening: Callable[[], AbstractContextManager[Reader]],
        path: Path | None = None,
        opening_copy: Callable[[Path], AbstractContextManager[Reader]] | None = None,
    ) -> AbstractContextManager[Reader]:
        """Keeps a file open for many calls of the function that `opening` yields.

        `opening_copy` does the same from a copy of `path` alone, or raises if it cannot.
        """
        return opening()


home = Disk()  # on a worker, replaced by one that reaches over the cluster
