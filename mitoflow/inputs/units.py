"""Names and folders that tell sources apart, and the inputs that gave none."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mitoflow.inputs.source import Source
from mitoflow.storage import safe_name


@dataclass(frozen=True)
class Failure:
    field: str
    file: str
    error: str


def add_folders(sources: Sequence[Source]) -> None:
    """Note the sub-folder of each field, where they lie in more than one."""
    homes = [source.home for source in sources]
    if len(set(homes)) > 1:
        one_drive = len({home.anchor for home in homes}) == 1
        common = Path(os.path.commonpath(homes)) if one_drive else None
        for source, home in zip(sources, homes, strict=True):
            inner = home.relative_to(common) if common else home
            source.design["folder"] = inner.as_posix() if inner.parts else home.name


def make_unique(sources: Sequence[Source]) -> None:
    """Make names unique, also as file names on a disk that ignores letter case."""
    if {source.design.get("time") for source in sources} == {"0"}:
        for source in sources:
            del source.design["time"]
    repeats = Counter(source.name.casefold() for source in sources)
    taken: set[str] = set()
    numbers: Counter[str] = Counter()
    for source in sources:
        base = source.name
        if repeats[base.casefold()] > 1 and source.paths:
            base = f"{source.design.get('folder') or source.home.name}_{base}".replace("/", "_")
        source.name, source.stem = base, safe_name(base)
        while source.stem.casefold() in taken:
            numbers[base] += 1
            ending = f"_{numbers[base] + 1}"
            source.name, source.stem = base + ending, safe_name(base) + ending
        taken.add(source.stem.casefold())
