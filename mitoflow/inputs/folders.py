"""The files below a folder."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from natsort import natsorted

RUN = "run.json"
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


def earlier_outputs(folder: Path) -> set[Path]:
    """The files that a run of mitoflow wrote, if this is its results folder."""
    with suppress(OSError, ValueError):
        run = json.loads((folder / RUN).read_bytes())
        if isinstance(run, dict) and run.get("tool") == "mitoflow":
            names = [Path(name) for name in run.get("outputs", [])]
            return {folder / name for name in names if not name.anchor and ".." not in name.parts}
    return set()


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
