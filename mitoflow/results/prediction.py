"""A prediction's way into its results folder: whole, or not at all."""

import shutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from mitoflow.errors import MitoflowError
from mitoflow.inputs.discovery import Input
from mitoflow.inputs.layout import lay_out
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.units import Failure, One, Progress, Unit, attempted, require
from mitoflow.inputs.workers import Cluster, Result, usable_cores
from mitoflow.reports import screen
from mitoflow.reports.embedding import Album
from mitoflow.results import results
from mitoflow.settings import Settings
from mitoflow.statistics.design import DESIGN_COLUMNS
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import Summary, summarise, with_fractions
from mitoflow.storage import file_hash, fresh_folder

LABELS = "labels.csv"  # calls in the form that `data import` reads, for a person to correct


@dataclass(frozen=True)
class Request:
    assay: str
    inputs: Sequence[Input]
    out: Path
    options: PredictOptions
    scoring: Settings
    cluster: Cluster | None = None
    progress: Progress = lambda done, total: None

    @property
    def cores(self) -> int:
        """For the work on one movie, or on all images."""
        return 1 if self.cluster else self.options.workers or usable_cores()


@dataclass(frozen=True)
class Outcome:
    summary: Summary
    errors: list[dict[str, str]]
    remarks: list[str] = field(default_factory=list)


class Prediction:
    """Files are written in `folder`, and move into place when the report is done."""

    def __init__(
        self, request: Request, folder: Path, run: dict[str, Any], failures: list[Failure]
    ) -> None:
        self.request, self.folder, self.run, self.failures = request, folder, run, failures
        self.album = Album(folder)
        self.rows: list[dict[str, Any]] = []
        self._hashed = cache(file_hash)

    def hooks(self, frames: int) -> tuple[Callable[[bytes], bytes | str], Callable[[], None]]:
        """For work on movies: where a picture goes, and what to call after each of `frames`.

        From a cluster the pictures come back as they are, and progress is by movie.
        """
        if self.request.cluster:
            return bytes, lambda: None
        done = count(1)
        return self.album.source, lambda: self.request.progress(next(done), frames)

    def each(
        self, units: Sequence[One], work: Callable[[One], Result], workers: int = 0
    ) -> Iterator[tuple[One, Result]]:
        """Without `workers`, units go one by one and report their own progress.

        `work` may be sent to a cluster, so it must hold neither the request nor this prediction.
        """
        if cluster := self.request.cluster:
            work, workers = cluster.carry(work), cluster.slots
        progress = self.request.progress if workers else None
        return attempted(units, work, workers, self.failures, progress)

    def add(self, one: Unit, figures: Mapping[str, Any], **facts: Any) -> None:
        """Give a unit its row of `fields.csv`, and with `facts` its entry in `run.json`."""
        inputs = {str(path): self._hashed(path) for path in one.paths}
        self.run["fields"].append(
            {"name": one.name, "design": one.design, "inputs": inputs} | facts
        )
        row = {"field": one.name} | {name: one.design.get(name, "") for name in DESIGN_COLUMNS}
        row |= {"left_out": ""} | dict(figures)
        # A user's column never replaces a result of the same name.
        own = {key: value for key, value in one.design.items() if key not in DESIGN_COLUMNS}
        self.rows.append(row | {f"sheet_{k}" if k in row else k: v for k, v in own.items()})

    def summarise(self, measures: Sequence[Measure]) -> tuple[pd.DataFrame, Summary]:
        require(self.rows, self.failures)
        fields = with_fractions(pd.DataFrame(self.rows), measures)
        screen.write_frame(self.folder / "fields.csv", fields)
        return fields, summarise(fields, measures, self.run["control"])

    def report(
        self, summary: Summary, package: str, remarks: Sequence[str] = (), **context: Any
    ) -> Outcome:
        self.run["errors"] = [asdict(failure) for failure in self.failures]
        results.write_errors(self.folder, self.failures)
        screen.write_screen(
            self.folder,
            summary,
            screen.load_template(package, "report.html"),
            run=results.stamped(self.run),
            left_out=[(row["field"], row["left_out"]) for row in self.rows if row["left_out"]],
            remarks=remarks,
            **context,
        )
        return Outcome(summary, self.run["errors"], list(remarks))


@contextmanager
def predicting(
    request: Request,
    model: Mapping[str, str],
    units: Sequence[Unit],
    failures: list[Failure],
    tables: Collection[str],
) -> Iterator[Prediction]:
    """`tables` are the assay's own, named now so that a clash is found before the work."""
    require(units, failures)
    out, options = request.out, request.options
    run: dict[str, Any] = {
        "assay": request.assay,
        "complete": False,
        "model": dict(model),
        "control": lay_out(units, options.plate_map, options.control),
        "parameters": options.model_dump(mode="json") | {"scoring": request.scoring.model_dump()},
        "fields": [],
    }
    inputs = [path for one in units for path in one.paths]
    inputs += [
        Path(one) for one in (*request.inputs, options.plate_map) if isinstance(one, str | Path)
    ]
    with results.locked(out):
        _protect_corrections(out, request.assay)
        usual = [results.RUN, "errors.csv", "fields.csv", *screen.output_names([], []), *tables]
        results.check_free(out, usual, inputs)
        scratch = fresh_folder(out / ".partial")
        try:
            yield Prediction(request, scratch, run, failures)
            made = sorted(
                p.relative_to(scratch).as_posix() for p in scratch.rglob("*") if p.is_file()
            )
            run["outputs"] = [results.RUN, *made]
            run["labels"] = file_hash(scratch / LABELS) if LABELS in made else None
            _protect_corrections(out, request.assay)
            results.claim(out, run["outputs"], inputs)
            results.write_run(out, run)
            for name in made:
                (out / name).parent.mkdir(exist_ok=True)
                (scratch / name).replace(out / name)
            results.write_run(out, run | {"complete": True})
        finally:
            shutil.rmtree(scratch)


def _protect_corrections(out: Path, assay: str) -> None:
    if not results.earlier_outputs(out):
        return
    earlier, labels = results.read_run(out, assay), out / LABELS
    if (
        earlier["complete"]
        and labels.is_file()
        and earlier["labels"] not in (None, file_hash(labels))
    ):
        raise MitoflowError(
            f"{labels} was edited, and this run would undo that; choose another --out"
        )
