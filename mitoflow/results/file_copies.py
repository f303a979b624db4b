"""A cluster's worker decodes its own source, from copies of the files.

It never reads a file of the same path on its own disk, which might be another. A file that holds
much more than the source, such as a whole plate, is decoded where it lies.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from itertools import accumulate
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import numpy as np

from mitoflow import disk
from mitoflow.disk import Disk, Reader, Result
from mitoflow.errors import MitoflowError
from mitoflow.inputs.source import Source
from mitoflow.storage import read_files, write_files

# A file is sent if it is at most this many times the pixels that are wanted of it, and a header.
LARGEST_EXCESS, HEADER_BYTES = 2, 100_000
MOST_BYTES = 1_000_000_000  # of one source's copies


def on_copies(work: Callable[..., Result], movie: bool, source: Source, *arguments: Any) -> Result:
    if not (home := disk.home).remote:
        return work(source, *arguments)
    with TemporaryDirectory(prefix="mitoflow-", ignore_cleanup_errors=True) as scratch:
        disk.home = _Copies(home, Path(scratch), _pixel_bytes(source, movie))
        try:
            return work(source, *arguments)
        except MitoflowError as error:
            if Path(scratch).name not in str(error):
                raise
        finally:
            disk.home = home
    return work(source, *arguments)  # for the error that names the user's own file


def _pixel_bytes(source: Source, movie: bool) -> Counter[Path]:
    """How much is decoded of each file."""
    sizes = Counter[Path]()
    stacks = [*(stack for frame in source.planes for stack in frame), *source.markers.values()]
    for scene in (plane.scene for stack in stacks for plane in stack):
        planes = scene.depth * (scene.times if movie else 1) * (3 if scene.photograph else 1)
        if len(scene.files) == 1:
            sizes[scene.files[0]] += planes * prod(scene.shape) * np.dtype(scene.dtype).itemsize
    if isinstance(source.mask, Path) and source.planes:
        sizes[source.mask] += 4 * prod(source.scene.shape)
    return sizes


class _Copies(Disk):
    def __init__(self, home: Disk, scratch: Path, pixel_bytes: Mapping[Path, int]) -> None:
        self.home, self.scratch, self.pixel_bytes = home, scratch, pixel_bytes
        self.copies: dict[Path, Path | None] = {}
        self.room, self.lock = MOST_BYTES, Lock()

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return self.home.call(function, *arguments)

    def copy_of(self, path: Path) -> Path | None:
        with self.lock:
            if path in self.pixel_bytes and path not in self.copies:
                self.copies[path] = None
                with suppress(OSError):  # the file is gone, or this disk is full
                    self.copies[path] = self._fetch(path)
            return self.copies.get(path)

    def _fetch(self, path: Path) -> Path | None:
        worthwhile = LARGEST_EXCESS * self.pixel_bytes[path] + HEADER_BYTES
        if not (files := self.home.call(_contents, path, min(worthwhile, self.room))):
            return None
        self.room -= sum(map(len, files.values()))
        write_files(folder := self.scratch / str(len(self.copies)), files)
        return folder / path.name

    @contextmanager
    def opened(
        self,
        opening: Callable[[], AbstractContextManager[Reader]],
        path: Path | None = None,
        opening_copy: Callable[[Path], AbstractContextManager[Reader]] | None = None,
    ) -> Iterator[Reader]:
        with ExitStack() as files:
            read = None
            if path and path.is_relative_to(self.scratch):
                read = files.enter_context(opening())
            elif path and opening_copy and (copy := self.copy_of(path)):
                with suppress(Exception):  # it may need a file beside it, or be damaged
                    read = files.enter_context(opening_copy(copy))
            yield read or files.enter_context(self.home.opened(opening))


def _contents(path: Path, most_bytes: int) -> dict[str, bytes]:
    """By their names below its parent; none if they are larger. Some images are folders."""
    if not path.is_dir():
        return {path.name: path.read_bytes()} if path.stat().st_size <= most_bytes else {}
    sizes = (file.stat().st_size for file in path.rglob("*") if file.is_file())
    if any(total > most_bytes for total in accumulate(sizes)):
        return {}
    return {f"{path.name}/{name}": content for name, content in read_files(path).items()}
