"""A results folder. Its `run.json` lists what mitoflow wrote, and nothing else is ever replaced."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from mitoflow.errors import MitoflowError
from mitoflow.inputs.folders import RUN, stored_run
from mitoflow.results.analysis import Entry, Run
from mitoflow.results.migration import predates_records, upgraded
from mitoflow.results.transaction import undo_unfinished
from mitoflow.storage import check_format, file_hash

RESULTS_FORMAT = 3
LABELS = "labels.csv"  # calls in the form that `data import` reads, for a person to correct


def read_run(folder: Path, assay: str | None = None) -> Run:
    if not (run := earlier_run(folder, assay)):
        raise MitoflowError(f"{folder} is not a results folder: it has no {RUN} from mitoflow")
    return run


def earlier_run(folder: Path, assay: str | None = None) -> Run | None:
    if not (run := stored_run(folder)):
        return None
    run = upgraded(run)
    check_format(run, RESULTS_FORMAT, folder / RUN)
    if assay and run["assay"] != assay:
        raise MitoflowError(f"{folder} holds results of {run['assay']}, not of {assay}")
    return run


def require_records(folder: Path, run: Run) -> None:
    if predates_records(run):
        raise MitoflowError(
            f"{folder}: `predict` of mitoflow {run['version']} kept no records to revise. Run it "
            "again, into the same folder, and then repeat this command. Nothing was changed"
        )
    if any("key" not in entry for entry in run["fields"]):
        raise MitoflowError(
            f"{folder}: this run did not finish; run it again, into the same folder"
        )


def with_files(run: Run) -> list[Entry]:
    """The entries of its fields, and those of earlier fields whose inputs have since failed."""
    return [*run.get("unreadable", ()), *run["fields"]]


def labels_edited(folder: Path, run: Run) -> bool:
    labels = folder / LABELS
    return bool(run["labels"]) and labels.is_file() and file_hash(labels) != run["labels"]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    if folder.is_file():
        raise MitoflowError(f"{folder} is a file; --out must be a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", blocking=False):
            undo_unfinished(folder)
            yield
    except Timeout:
        raise MitoflowError(f"another mitoflow is writing to {folder}") from None
