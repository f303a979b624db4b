"""What a person has decided in a results folder, in review or in an audit, to learn from."""

from pathlib import Path
from typing import Any

from mitoflow.results.analysis import Analyser, Entry, Run
from mitoflow.results.audit import answers_as_decisions
from mitoflow.results.decisions import Decision, Fields
from mitoflow.results.folder import read_run
from mitoflow.results.records import Record, RecordFiles, Row
from mitoflow.results.review import Review
from mitoflow.results.review_log import ReviewLog


def labelling_decisions(folder: Path, run: Run) -> list[Decision]:
    """Those in force and the audit's answers; of the two on one object, the later."""
    log, fields = ReviewLog(folder, run), Fields(run["fields"])
    given = [*fields.in_force(log.history()), *answers_as_decisions(log, run)]
    return fields.in_force(sorted(given, key=lambda decision: decision["at"]))


def reviewed_sources(
    folder: Path, analyser: type[Analyser[Any]]
) -> tuple[Run, list[tuple[Entry, Record, list[Row]]]]:
    """Each source that has a record and was not rejected, with its objects as a person left them.

    An object is `decided` if a person gave it its call, even the model's own.
    """
    run = read_run(folder)
    entries = [entry for entry in run["fields"] if "key" in entry]
    if not entries:
        return run, []
    review, sources = Review(labelling_decisions(folder, run), analyser.tabulator(run), folder), []
    for entry in (entry for entry in entries if entry["name"] not in review.rejected):
        record = RecordFiles(folder, entry["stem"]).load()
        objects = [{"decided": False} | row for row in review.objects(entry, record)]
        sources.append((entry, record, objects))
    return run, sources
