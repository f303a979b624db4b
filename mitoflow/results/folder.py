"""A results folder. Its `run.json` lists what mitoflow wrote, and nothing else is ever replaced."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from mitoflow.errors import MitoflowError
from mitoflow.inputs.folders import RUN, earlier_outputs
from mitoflow.results.analysis import Entry, Run
from mitoflow.results.migration import predates_records, upgraded
from mitoflow.results.transaction import undo_unfinished
from mitoflow.storage import check_format, file_hash, read_json

RESULTS_FORMAT = 3
LABELS = "labels.csv"  # calls in the form that `data import` reads, for a person to correct


def read_run(folder: Path, assay: str | None = None) -> Run:
    if not earlier_outputs(folder):
        raise MitoflowError(f"{folder} is not a results folder: it has no {RUN} from mitoflow")
    run = read_json(folder / RUN)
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


def check_free(folder: Path, names: Collection[str], inputs: Iterable[Path]) -> None:
    """Refuse to write over a stranger's file or an input."""
    ours = earlier_outputs(folder)
    wanted = {folder / name for name in names if not name.endswith("/")}
    wanted |= {path for name in names if name.endswith("/") for path in (folder / name).glob("*")}
    read = {path.resolve() for path in inputs}
    for path in sorted(wanted | ours):
        if not path.exists():
            continue
        if path not in ours and path.parent not in ours:
            raise MitoflowError(f"{path} was not written by mitoflow; choose another --out")
        if path.resolve() in read:
            raise MitoflowError(f"{path} is an input and would be replaced; choose another --out")
