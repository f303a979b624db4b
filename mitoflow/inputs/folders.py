"""The files below a folder."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from natsort import natsorted

RUN = "run.json"
OUTSIDE = re.compile(r"^[/\\]|^\w:|(^|[/\\])\.\.($|[/\\])")
UNSPELLABLE = (
    f"its path is not valid {sys.getfilesystemencoding()}, the encoding of file names here; "
    "rename it" + ("" if sys.getfilesystemencoding() == "utf-8" else ", or set PYTHONUTF8=1")
)


def is_spellable(path: str | Path) -> bool:
    """Whether it can be both opened and written into a table."""
    try:
        str(path).encode(sys.getfilesystemencoding())
    except UnicodeEncodeError:
        return False
    return True


def absolute(path: str | os.PathLike[str]) -> Path:
    """Without `..`, but with links as the user named them."""
    return Path(os.path.normpath(Path(path).absolute()))


def stored_run(folder: Path) -> dict[str, Any]:
    """Its `run.json` as it is, if this is a results folder of mitoflow's; else empty."""
    with suppress(OSError, ValueError):
        run = json.loads((folder / RUN).read_bytes())
        if isinstance(run, dict) and run.get("tool") == "mitoflow" and run.get("outputs"):
            return run
    return {}


def output_names(outputs: Iterable[str]) -> set[str]:
    """The files and folders that a run lists, less any that lie outside its own folder."""
    names = (name.rstrip("/") for name in outputs)
    return {name for name in names if name and not OUTSIDE.search(name)}


def earlier_outputs(folder: Path) -> set[Path]:
    """The files that a run of mitoflow wrote, if this is its results folder."""
    return {folder / name for name in output_names(stored_run(folder).get("outputs", ()))}


def find_files(folder: Path) -> Iterator[Path]:
    """Every file below a folder, in natural order, less hidden ones and earlier results.

    An OME-Zarr folder counts as a file.
    """
    ours: set[Path] = set()
    visited = set()
    for top, folders, files in os.walk(folder, followlinks=True):
        root = Path(top)
        if (real := root.resolve()) in visited:  # a link back up the tree
            folders.clear()
            continue
        visited.add(real)
        images = [name for name in folders if name.lower().endswith(".zarr")]
        ours |= earlier_outputs(root) if RUN in files else set()
        folders[:] = natsorted(
            name
            for name in folders
            if not (name.startswith((".", "__MACOSX")) or name in images or root / name in ours)
        )
        paths = (root / name for name in natsorted(files + images) if not name.startswith("."))
        yield from (path for path in paths if not ours or path not in ours)
