"""From a run's records, through its decisions, to its tables, statistics and report."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from itertools import zip_longest
from math import nan
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import pandas as pd

from mitoflow.reports import exports, screen
from mitoflow.reports.embedding import Album
from mitoflow.results.analysis import Analyser, Entry, Run, Tabulator
from mitoflow.results.audit import Audit
from mitoflow.results.audit_results import AuditResult, audit_result
from mitoflow.results.page import Page
from mitoflow.results.records import Record, Row
from mitoflow.results.review import Review
from mitoflow.results.review_log import ReviewLog
from mitoflow.results.review_page import for_page, log_table
from mitoflow.results.tabulated import Tabulated
from mitoflow.startup import importing
from mitoflow.statistics.design import DESIGN_COLUMNS, Design
from mitoflow.statistics.groups import REPLICATE
from mitoflow.statistics.summary import Summary, with_fractions
from mitoflow.tables import csv_lines, table_writer

ERROR_COLUMNS = ("field", "file", "error")
OF_OBJECTS = (
    *("arm", "condition", "dose", "dose_value", "dose_unit", "role"),
    *("time", "replicate", "plate", "well", "site"),
)


@dataclass(frozen=True)
class Outcome:
    run: Run
    summary: Summary
    remarks: list[str]
    changes: list[str]  # what a person changed
    tables: dict[str, pd.DataFrame]  # those of objects only if they were asked for
    audit: AuditResult | None


class Outputs:
    """Records are read one at a time, so memory is flat unless the tables are `collected`."""

    def __init__(
        self,
        analyser: type[Analyser[Any]],
        run: Run,
        collect: bool,
        folder: Path | None = None,
        recounted: Collection[str] = (),
    ) -> None:
        """`folder` is where a person may have edited masks, or answered an audit."""
        self.package, self.run, self.collect = analyser.package, run, collect
        self._another = partial(Outputs, analyser, run, False, folder, recounted)
        self.tabulator = analyser.tabulator(run)
        self.review = Review(run["review"], self.tabulator, folder, recounted)
        self.tabulator.rejected = self.review.rejected
        self.log = folder and ReviewLog(folder, run)
        self.history = self.log.history() if self.log else []
        self.figures: dict[str, list[Any]] = {}  # the columns of `fields.csv`
        # A person edits `labels` by hand, and it goes to training, which knows no design.
        self.design_columns = {
            name: [column for column in OF_OBJECTS if column not in columns and name != "labels"]
            for name, columns in self.tabulator.columns.items()
        }
        self.collected: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))

    def add(
        self, entry: Entry, record: Record, page: Page | None = None
    ) -> Mapping[str, Iterable[Row]]:
        tabulator, objects = self.tabulator, self.review.objects(entry, record)
        figures, tables = tabulator.add(entry, record, objects)
        if page:
            page.add(entry, record, objects)
        self._add_field(entry, figures)
        if self.collect:
            design = tabulator.designs[entry["name"]]
            tables = {name: list(rows) for name, rows in tables.items()}
            for name, rows in tables.items():
                for column in dict.fromkeys(tabulator.columns[name]):
                    self.collected[name][column] += [row.get(column, nan) for row in rows]
                for column in self.design_columns[name]:
                    self.collected[name][column] += [design[column]] * len(rows)
        return tables

    def _add_field(self, entry: Entry, figures: Row) -> None:
        row, earlier = _field_row(entry, figures, self.tabulator), self.figures.get("field", ())
        self.figures |= {name: [nan] * len(earlier) for name in row if name not in self.figures}
        for name, values in self.figures.items():
            values.append(row.get(name, nan))

    def table(self, name: str) -> pd.DataFrame:
        columns = [*self.tabulator.columns[name], *self.design_columns[name]]
        values = self.collected.pop(name, {})
        table = (
            pd.DataFrame(values)[columns] if any(values.values()) else pd.DataFrame(columns=columns)
        )
        blank = [
            name for name, kind in table.dtypes.items() if kind == "O" and not table[name].count()
        ]
        return table.astype(dict.fromkeys(blank if len(table) else [], float))

    def survey(self, record_of: Callable[[Entry], Record]) -> None:
        """The first of `two_passes`, for a tabulator that asks for them."""
        if self.tabulator.two_passes:
            first = self._another()
            for entry in self.run["fields"]:
                first.add(entry, record_of(entry))
            self.tabulator.learn(first.tabulator, first._fields())

    def _fields(self) -> pd.DataFrame:
        tabulator, rejected = self.tabulator, self.review.rejected
        fields = with_fractions(pd.DataFrame(self.figures), tabulator.measures)
        self.figures = {}
        reasons = zip(fields["field"], tabulator.left_out(fields), strict=True)
        fields["left_out"] = [rejected.get(name, why) for name, why in reasons]
        return fields

    def conclude(self) -> Outcome:
        tabulator, fields = self.tabulator, self._fields()
        summary = tabulator.summarise(fields)
        summary = replace(summary, notes=[*tabulator.experiment.notes, *summary.notes])
        tables = {name: self.table(name) for name in tabulator.columns if self.collect}
        tables |= {"fields": fields} | tabulator.more_tables(fields) | exports.tables(summary)
        # The groups of `self.fields` are the summary's, in which a vehicle has no dose.
        doses = [entry["design"].get("dose", "") for entry in self.run["fields"]]
        self.fields, tables["fields"] = fields, fields.assign(dose=doses)
        tables["errors"] = pd.DataFrame(self.run["errors"], columns=ERROR_COLUMNS)
        if self.history:
            tables["review_log"] = log_table(self.history, self.run["review"], tabulator.noun)
        drawn = self.log and Audit.latest(self.log)
        audit = audit_result(drawn, tabulator, fields, summary) if drawn else None
        tables |= audit.tables(tabulator.noun) if audit else {}
        return Outcome(self.run, summary, tabulator.remarks(fields), self._changes(), tables, audit)

    def write(
        self,
        out: Path,
        record_of: Callable[[Entry], Record],
        album: Album,
        tabulated: Iterable[Tabulated | None] = (),
    ) -> Outcome:
        """`tabulated` follows the run's fields. The record of one that is in it is not read."""
        self.survey(record_of)
        with TemporaryFile(prefix=".", dir=out) as scratch:
            page = Page(self.tabulator, album, scratch)
            outcome = self._write_tables(out, record_of, page, tabulated)
            screen.write_page(
                out,
                self.package,
                outcome.summary,
                self.fields,
                run=self.run,
                tables=outcome.tables,
                remarks=outcome.remarks,
                changes=outcome.changes,
                reviewed=self.review,
                audit=outcome.audit,
                review=for_page(self.review, self.history),
                **self.tabulator.page(self.fields, outcome.summary, album),
                **page.finish(self.fields, outcome.summary),
            )
        return outcome

    def _write_tables(
        self,
        out: Path,
        record_of: Callable[[Entry], Record],
        page: Page,
        tabulated: Iterable[Tabulated | None],
    ) -> Outcome:
        with ExitStack() as files:
            append = {
                name: files.enter_context(
                    table_writer(out / f"{name}.csv", columns, self.design_columns[name])
                )
                for name, columns in self.tabulator.columns.items()
            }
            for entry, ready in zip_longest(self.run["fields"], tabulated):
                design = self.tabulator.designs[entry["name"]]
                if ready and not self.review.has_decisions(entry["name"]):
                    self._add_field(entry, ready.figures)
                    self.tabulator.absorb(ready.state)
                    page.add_part(ready.page)
                    for name, lines in ready.lines.items():
                        append[name](lines, design)
                    continue
                for name, rows in self.add(entry, record := record_of(entry), page).items():
                    append[name](csv_lines(rows, self.tabulator.columns[name]), design)
                self.tabulator.export(entry, record, out)
        outcome = self.conclude()
        summaries = {name: table for name, table in outcome.tables.items() if name not in append}
        for name, table in summaries.items():
            exports.write_frame(out / f"{name}.csv", table)
        exports.write_workbook(out / exports.WORKBOOK, summaries, outcome.summary.notes)
        return outcome

    def _changes(self) -> list[str]:
        changes = self.review.changes()
        for entry in self.run["fields"]:
            before, after = entry.get("original_design", entry["design"]), entry["design"]
            changes += [
                f"field {entry['name']}: {key} from {before.get(key, 'none')} "
                f"to {after.get(key, 'none')}"
                for key in {**before, **after}
                if before.get(key) != after.get(key)
            ]
        return changes


def load_writers(package: str, designs: Iterable[Design]) -> None:
    """Import and compile ahead of `Outputs.write`, which would do so with every other core idle."""
    cultures = {tuple(map(design.get, REPLICATE)) for design in designs}
    with importing():
        import_module("xlsxwriter")
        if len(cultures) > 1:
            import_module("mitoflow.reports.screen_figures")
    environment = screen.load_template(package, "report.html").environment
    for name in environment.list_templates(["html"]):
        environment.get_template(name)


def _field_row(entry: Entry, figures: Row, tabulator: Tabulator) -> Row:
    design = entry["design"]
    row = {"field": entry["name"]} | tabulator.designs[entry["name"]]
    row |= figures
    # A user's column never replaces a result of the same name.
    taken = {*row, "left_out", *(measure.column for measure in tabulator.measures)}
    return row | {
        f"sheet_{key}" if key in taken else key: value
        for key, value in design.items()
        if key not in DESIGN_COLUMNS
    }
