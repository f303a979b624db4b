"""The corrected `labels.csv` of a results folder, to train on."""

from pathlib import Path

from mitoflow.errors import MitoflowError
from mitoflow.results.analysis import Entry, Run
from mitoflow.results.classes import CELL_COLUMNS
from mitoflow.results.decided import labelling_decisions
from mitoflow.results.decisions import REJECT, Fields, is_on_object
from mitoflow.results.folder import LABELS, labels_edited, read_run
from mitoflow.statistics.design import comparable
from mitoflow.tables import Row, read_table


def corrected_run(folder: Path, assay: str, everything: bool) -> Run:
    run = read_run(folder, assay)
    reviewed = any(map(is_on_object, labelling_decisions(folder, run)))
    if not (everything or reviewed or labels_edited(folder, run)):
        raise MitoflowError(
            f"{folder / LABELS} has not been changed, and nothing was reviewed; correct or review "
            "the results, or give --all to take them as they are"
        )
    return run


def corrected_cells(
    folder: Path, assay: str, everything: bool
) -> tuple[Run, list[tuple[Entry, list[Row]]]]:
    """The run, and each of its fields that still has rows in `labels.csv`, with those rows.

    Decisions come before what the file says, and a rejected field has no rows.
    """
    run, path = corrected_run(folder, assay, everything), folder / LABELS
    by_field: dict[str, list[Row]] = {comparable(entry["name"]): [] for entry in run["fields"]}
    decisions, fields = labelling_decisions(folder, run), Fields(run["fields"])
    calls = {
        (comparable(name), comparable(decision["number"])): decision["decision"]
        for decision in decisions
        for name in fields.under(decision)
    }
    for row in read_table(path, ["class"], CELL_COLUMNS):
        if (name := comparable(row.cells.get("field", ""))) not in by_field:
            raise MitoflowError(f"{path}, line {row.line}: no field is called {name!r}")
        number = comparable(row.cells.get("cell", ""))
        row.cells["class"] = calls.get((name, number), row.cells["class"])
        if row.cells["class"] not in ("", REJECT) and (name, "") not in calls:
            by_field[name].append(row)
    labelled = ((entry, by_field[comparable(entry["name"])]) for entry in run["fields"])
    return run, [(entry, rows) for entry, rows in labelled if rows]
