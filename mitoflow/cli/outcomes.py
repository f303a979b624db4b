"""What a count or a prediction prints when it ends."""

import sys
from pathlib import Path

import typer

from mitoflow.cli.console import MOST_LINES, print_table
from mitoflow.reports.wording import group_name, measured, number, p_text
from mitoflow.results.analysis import Run
from mitoflow.results.outputs import Outcome
from mitoflow.statistics.groups import GROUP


def print_outcome(outcome: Outcome, folder: Path) -> None:
    measure, conditions = outcome.summary.measures[0], outcome.summary.conditions
    leading = conditions[conditions["measure"] == measure.name].head(2 * MOST_LINES)
    rows = [
        [
            group_name([row[column] for column in GROUP]),
            number(row[measure.counted]),
            measured(row[measure.quantity], measure),
            number(row["fold_change"], 2),
            p_text(row["p_value"]),
            row.get("flags", ""),
        ]
        for row in leading.to_dict("records")
    ]
    names = [measure.counted, f"per {measure.per}"] if measure.per else ["scored", measure.name]
    for note in outcome.summary.notes:
        print(f"Note: {note}")
    print_table([["condition", *names, "fold change", "p", ""], *rows])
    print("\n".join([*outcome.remarks, f"Report: {folder / 'report.html'}"]))


def print_errors(run: Run, folder: Path) -> None:
    """With any, the exit status is 1."""
    for failure in (errors := run["errors"])[:MOST_LINES]:
        print(f"error: {failure['error']}", file=sys.stderr)
    if kept := len(run.get("unreadable", ())):
        print(
            f"The earlier files of {kept} field(s) are kept, but excluded from the tables.",
            file=sys.stderr,
        )
    if errors:
        print(f"{len(errors)} input(s) failed; see {folder / 'errors.csv'}", file=sys.stderr)
        raise typer.Exit(1)
