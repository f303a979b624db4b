"""Which files of a results folder are mitoflow's own, and may be replaced.

Files go by their names below the folder, as text: a screen has millions, and a `Path` takes six
times the memory.
"""

import os
import posixpath
from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatch
from pathlib import Path

from mitoflow.errors import MitoflowError
from mitoflow.results.records import claimed_names


class SourceFiles(Mapping[str, Path]):
    """Where each file of the sources is now, by the name that it will have in the folder."""

    def __init__(self, homes: Iterable[tuple[str, Path]], mask_kinds: Collection[str]) -> None:
        """`homes` has each stem, with the folder that its files are below."""
        self.homes = {
            name: home
            for stem, home in homes
            for name in present(home, claimed_names(stem, mask_kinds))
            if not posixpath.basename(name).startswith(".")
        }

    def __getitem__(self, name: str) -> Path:
        return self.homes[name] / name

    def __contains__(self, name: object) -> bool:
        return name in self.homes

    def __iter__(self) -> Iterator[str]:
        return iter(self.homes)

    def __len__(self) -> int:
        return len(self.homes)


def present(folder: Path, names: Iterable[str]) -> Iterator[str]:
    """Those that exist. A name that ends in a slash stands for the files in that folder."""
    for name in names:
        if name.endswith("/"):
            yield from _files_in(folder, name[:-1])
        elif os.path.lexists(f"{folder}/{name}"):
            yield name


def check_ours(folder: Path, names: Iterable[str], ours: Collection[str]) -> None:
    """Refuse to write over a stranger's file."""
    strangers = (
        name
        for name in present(folder, names)
        if name not in ours and posixpath.dirname(name) not in ours
    )
    if name := min(strangers, default=""):
        raise MitoflowError(f"{folder / name} was not written by mitoflow; choose another --out")


def check_not_inputs(folder: Path, names: Iterable[str], inputs: Iterable[str | Path]) -> None:
    replaced = {os.path.realpath(f"{folder}/{name}"): name for name in present(folder, names)}
    for path in inputs if replaced else ():
        if name := replaced.get(os.path.realpath(path)):
            raise MitoflowError(
                f"{folder / name} is an input and would be replaced; choose another --out"
            )


def written_files(folder: Path, ours: Collection[str]) -> Iterator[str]:
    """The files that `ours` stands for, and any scratch files of a killed run among them."""
    for name in ours:
        if (folder / name).is_file():
            yield name
        else:
            yield from _files_in(folder, name)
    for parent in set(map(posixpath.dirname, ours)):
        for name in _files_in(folder, parent):
            if fnmatch(posixpath.basename(name), ".*.partial.*"):
                yield name


def _files_in(folder: Path, inner: str) -> Iterator[str]:
    if (path := folder / inner).is_dir():
        with os.scandir(path) as entries:
            yield from (posixpath.join(inner, entry.name) for entry in entries if entry.is_file())
