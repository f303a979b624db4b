"""From a prediction's results folder back to its inputs, to train on its corrected labels."""

from pathlib import Path
from typing import Any

from mitoflow.errors import MitoflowError
from mitoflow.inputs.movies import Recording, plan_movies
from mitoflow.inputs.options import PredictOptions
from mitoflow.results import results
from mitoflow.results.classes import CELL_COLUMNS
from mitoflow.results.prediction import LABELS
from mitoflow.statistics.design import comparable
from mitoflow.storage import file_hash, safe_name
from mitoflow.tables import Row, read_table


def corrected_run(folder: Path, assay: str, everything: bool) -> dict[str, Any]:
    run = results.read_run(folder, assay)
    if not everything and file_hash(folder / LABELS) == run["labels"]:
        raise MitoflowError(
            f"{folder / LABELS} has not been changed; correct it, or give --all to take it as it is"
        )
    return run


def options_of(run: dict[str, Any]) -> PredictOptions:
    return PredictOptions(**{k: v for k, v in run["parameters"].items() if k != "scoring"})


def unchanged_inputs(entry: dict[str, Any]) -> list[Path]:
    if not entry["inputs"]:
        raise MitoflowError(f"{entry['name']} came from an array, and has no file")
    for name, expected in entry["inputs"].items():
        if not Path(name).is_file() or file_hash(Path(name)) != expected:
            raise MitoflowError(f"{name} has moved or changed since the prediction")
    return list(map(Path, entry["inputs"]))


def recalled_movie(entry: dict[str, Any], run: dict[str, Any], of_dna: bool = False) -> Recording:
    options = options_of(run)
    found, failures = plan_movies(unchanged_inputs(entry), options, of_dna)
    if failures:  # the channel was chosen among files, and these are the chosen ones
        alone = options.model_copy(update={"dna": "*", "channel": "*"})
        found, failures = plan_movies(unchanged_inputs(entry), alone, of_dna)
    if failures:
        raise MitoflowError(failures[0].error)
    recording = found[entry["position"]]
    recording.name, recording.stem = entry["name"], safe_name(entry["name"])
    return recording


def corrected_cells(
    folder: Path, assay: str, everything: bool
) -> tuple[dict[str, Any], list[tuple[dict[str, Any], list[Row]]]]:
    """The run, and each of its fields that still has rows in `labels.csv`, with those rows."""
    run, path = corrected_run(folder, assay, everything), folder / LABELS
    rows: dict[str, list[Row]] = {comparable(entry["name"]): [] for entry in run["fields"]}
    for row in read_table(path, ["class"], CELL_COLUMNS):
        if (name := comparable(row.cells.get("field", ""))) not in rows:
            raise MitoflowError(f"{path}, line {row.line}: no field is called {name!r}")
        rows[name] += [row] * bool(row.cells["class"])
    return run, [(one, own) for one in run["fields"] if (own := rows[comparable(one["name"])])]
