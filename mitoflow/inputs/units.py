"""What fields and movies have in common: a name, a place in the design, and a way to fail."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from mitoflow.statistics.design import Design
from mitoflow.storage import safe_name


class Unit(Protocol):
    name: str
    stem: str  # the name as it is safe to use for files
    design: Design

    @property
    def paths(self) -> list[Path]: ...

    @property
    def home(self) -> Path:
        """The folder whose name may be its condition."""


@dataclass(frozen=True)
class Failure:
    field: str
    file: str
    error: str


def add_folders(fields: Sequence[Unit]) -> None:
    """Note the sub-folder of each field, where they lie in more than one."""
    homes = [one.home for one in fields]
    if len(set(homes)) > 1:
        one_drive = len({home.anchor for home in homes}) == 1
        common = Path(os.path.commonpath(homes)) if one_drive else None
        for one, home in zip(fields, homes, strict=True):
            inner = home.relative_to(common) if common else home
            one.design["folder"] = inner.as_posix() if inner.parts else home.name


def make_unique(fields: Sequence[Unit]) -> None:
    """Make names unique, also as file names on a disk that ignores letter case."""
    if {one.design.get("time") for one in fields} == {"0"}:
        for one in fields:
            del one.design["time"]
    repeats = Counter(one.name.casefold() for one in fields)
    taken: set[str] = set()
    numbers: Counter[str] = Counter()
    for one in fields:
        base = one.name
        if repeats[base.casefold()] > 1 and one.paths:
            base = f"{one.design.get('folder') or one.home.name}_{base}".replace("/", "_")
        one.name, one.stem = base, safe_name(base)
        while one.stem.casefold() in taken:
            numbers[base] += 1
            ending = f"_{numbers[base] + 1}"
            one.name, one.stem = base + ending, safe_name(base) + ending
        taken.add(one.stem.casefold())
