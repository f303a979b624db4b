"""A results folder. Its `run.json` lists what mitoflow wrote, and nothing else is ever replaced."""

import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mitoflow import __version__
from mitoflow.errors import MitoflowError
from mitoflow.inputs.units import Failure
from mitoflow.storage import check_format, read_json, write_json
from mitoflow.tables import write_table

RESULTS_FORMAT = 1
RUN = "run.json"


def _stored_run(folder: Path) -> dict[str, Any]:
    try:
        run = json.loads((folder / RUN).read_bytes())
    except (OSError, ValueError):
        return {}
    return run if isinstance(run, dict) and run.get("tool") == "mitoflow" else {}


def earlier_outputs(folder: Path) -> set[Path]:
    """The files in a folder that an earlier run wrote."""
    names = [Path(name) for name in _stored_run(folder).get("outputs", [])]
    return {folder / name for name in names if not name.anchor and ".." not in name.parts}


def read_run(folder: Path, assay: str | None = None) -> dict[str, Any]:
    if not _stored_run(folder):
        raise MitoflowError(f"{folder} is not a results folder: it has no {RUN} from mitoflow")
    run = read_json(folder / RUN)
    check_format(run, RESULTS_FORMAT, folder / RUN)
    if assay and run["assay"] != assay:
        raise MitoflowError(f"{folder} holds results of {run['assay']}, not of {assay}")
    return run


def stamped(run: dict[str, Any]) -> dict[str, Any]:
    return {"tool": "mitoflow", "format": RESULTS_FORMAT, "version": __version__} | run


def write_run(folder: Path, run: dict[str, Any]) -> dict[str, Any]:
    write_json(folder / RUN, stamped(run))
    return stamped(run)


def write_errors(folder: Path, failures: Iterable[Failure]) -> None:
    write_table(folder / "errors.csv", ["field", "file", "error"], map(asdict, failures))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    if folder.is_file():
        raise MitoflowError(f"{folder} is a file; --out must be a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", blocking=False):
            yield
    except Timeout:
        raise MitoflowError(f"another mitoflow is writing to {folder}") from None


def check_free(folder: Path, names: Collection[str], inputs: Iterable[Path]) -> None:
    """Refuse to write over a stranger's file or an input."""
    ours = earlier_outputs(folder)
    wanted = {folder / name for name in names}
    read = {path.resolve() for path in inputs}
    for path in sorted(wanted | ours):
        if not path.exists():
            continue
        if path.resolve() in read:
            raise MitoflowError(f"{path} is an input and would be replaced; choose another --out")
        if path not in ours:
            raise MitoflowError(f"{path} was not written by mitoflow; choose another --out")


def claim(folder: Path, names: Collection[str], inputs: Iterable[Path]) -> None:
    """Check that the names are free; then clear what is no longer wanted."""
    check_free(folder, names, inputs)
    wanted = {folder / name for name in names}
    for path in earlier_outputs(folder) - wanted:
        path.unlink(missing_ok=True)
    for parent in {path.parent for path in wanted}:
        for leftover in parent.glob(".*.partial.*"):  # from a run that was killed
            leftover.unlink()
