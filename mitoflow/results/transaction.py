"""Replacing many files of a folder as one: afterwards they are all old, or all new."""

import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from mitoflow.errors import MitoflowError
from mitoflow.storage import fresh_folder, read_json, write_json

EARLIER = ".partial-earlier"
JOURNAL = ".journal.json"  # while it is there, the change is to be undone


def replace_files(folder: Path, new: Mapping[str, Path], obsolete: Collection[str]) -> None:
    """Move each of `new` to its name in `folder`, in order, and delete what is `obsolete`."""
    earlier = fresh_folder(folder / EARLIER)
    moves = {name: path.relative_to(folder).as_posix() for name, path in new.items()}
    write_json(earlier / JOURNAL, {"moves": moves, "obsolete": list(obsolete)})
    name = ""
    try:
        for name in (*obsolete, *new):
            target, kept = folder / name, earlier / name
            if target.exists():
                kept.parent.mkdir(parents=True, exist_ok=True)
                _keep(target, kept)
            if name in new:
                target.parent.mkdir(parents=True, exist_ok=True)
                new[name].replace(target)
            else:
                target.unlink(missing_ok=True)
        (earlier / JOURNAL).unlink()
    except OSError as error:
        raise MitoflowError(
            f"{folder / name} cannot be replaced ({error.strerror or error}). If another program "
            "has it open, close it and run this again; the folder is as it was"
        ) from None
    finally:
        undo_unfinished(folder)
    for parent in sorted({(folder / name).parent for name in obsolete} - {folder}, reverse=True):
        with suppress(OSError):  # it is not empty
            parent.rmdir()


def _keep(path: Path, copy: Path) -> None:
    try:
        copy.hardlink_to(path)
    except OSError:  # memory sticks and some shares have no links
        shutil.copy2(path, copy)


def undo_unfinished(folder: Path) -> None:
    """Also that of a process that was killed. The new files go back to where they waited."""
    earlier = folder / EARLIER
    if (earlier / JOURNAL).is_file():
        journal = read_json(earlier / JOURNAL)
        for name, origin in reversed(journal["moves"].items()):
            if not (folder / origin).exists() and (folder / name).is_file():
                (folder / origin).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).replace(folder / origin)
        for name in (*journal["moves"], *journal["obsolete"]):
            if (earlier / name).is_file() and not (folder / name).exists():
                (earlier / name).replace(folder / name)
        (earlier / JOURNAL).unlink()
    shutil.rmtree(earlier, ignore_errors=True)
