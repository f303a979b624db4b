"""The corrected `labels.csv` of a results folder, to train on."""

from collections import defaultdict
from pathlib import Path

from mitoflow.errors import MitoflowError
from mitoflow.results.analysis import Entry, Run
from mitoflow.results.classes import CELL_COLUMNS
from mitoflow.results.decided import labelling_decisions
from mitoflow.results.decisions import REJECT, Decision, Fields, is_on_object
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
    """The run, and each field that has labels and was not rejected, with rows as in `labels.csv`.

    That file counts if it was edited, or with `everything`. Decisions count before it.
    """
    run, path = corrected_run(folder, assay, everything), folder / LABELS
    by_field: dict[str, list[Row]] = {comparable(entry["name"]): [] for entry in run["fields"]}
    listed = everything or labels_edited(folder, run)
    for row in read_table(path, ["class"], CELL_COLUMNS) if listed else ():
        if (name := comparable(row.cells.get("field", ""))) not in by_field:
            raise MitoflowError(f"{path}, line {row.line}: no field is called {name!r}")
        by_field[name].append(row)
    fields, decided = Fields(run["fields"]), defaultdict[str, dict[str, Decision]](dict)
    for decision in labelling_decisions(folder, run):
        for name in fields.under(decision):
            decided[name][comparable(decision["number"])] = decision

    labelled = []
    for entry in (entry for entry in run["fields"] if "" not in decided[entry["name"]]):
        decisions, listed_rows = decided[entry["name"]], by_field[comparable(entry["name"])]
        rows = [r for r in listed_rows if comparable(r.cells.get("cell", "")) not in decisions]
        rows += [
            Row(0, decision | {"cell": decision["number"], "class": decision["decision"]})
            for decision in decisions.values()
        ]
        if rows := [row for row in rows if row.cells["class"] not in ("", REJECT)]:
            labelled.append((entry, rows))
    return run, labelled
