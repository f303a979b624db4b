"""The one way from a request to results: in memory, into a folder, or again from its records."""

import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from mitoflow.errors import MitoflowError, NeedsOption
from mitoflow.imaging.labels import Runs
from mitoflow.inputs.folders import RUN, earlier_outputs
from mitoflow.inputs.source import Source
from mitoflow.reports import exports
from mitoflow.reports.embedding import Album
from mitoflow.results.analysis import Analysed, Analyser, Entry, Hooks, Plan, Run
from mitoflow.results.corrections import corrected_designs
from mitoflow.results.decision_checks import store_decisions
from mitoflow.results.decisions import Fields, read_decisions
from mitoflow.results.earlier_work import EarlierWork
from mitoflow.results.folder import (
    LABELS,
    check_free,
    labels_edited,
    locked,
    read_run,
    require_records,
    with_files,
)
from mitoflow.results.job import Job, Request
from mitoflow.results.outputs import ERROR_COLUMNS, Outcome, Outputs
from mitoflow.results.records import RecordFiles, claimed_names, mask_name, picture_name
from mitoflow.results.review_log import ReviewLog
from mitoflow.results.transaction import replace_files
from mitoflow.settings import Settings
from mitoflow.statistics.design import Control, settle
from mitoflow.storage import file_hash, fresh_folder, write_bytes, write_json
from mitoflow.tables import write_table

NEW_RECORDS, NEW_TABLES = ".partial-records", ".partial"  # where each waits to be moved in


def run_in_memory(request: Request) -> tuple[Outputs, dict[str, Mapping[str, Runs]]]:
    """The outputs with every record added, and the masks by field. Nothing is drawn."""
    job = Job(request)
    run = job.new_run(settle({s.name: s.design for s in job.sources}, request.options.control))
    plans, analyse = _plans(job, run), job.analyser.analyse
    remote = request.cluster and request.cluster.carry(analyse)

    def work(source: Source, on_frame: Callable[[], None]) -> Analysed:
        hooks = Hooks() if remote else Hooks(on_frame=on_frame)
        return (remote or analyse)(source, plans[source.name], hooks)

    analysed = list(job.each(work))
    entries = [_entry(source) | {"fingerprint": ""} for source, _ in analysed]
    outputs = Outputs(request.analyser, job.finished(run, entries), collect=True)
    records = {source.name: result.record for source, result in analysed}
    outputs.survey(lambda entry: records[entry["name"]])
    for entry in entries:
        outputs.add(entry, records[entry["name"]])
    return outputs, {source.name: result.masks for source, result in analysed}


def run_into(folder: Path, request: Request, collect: bool = False) -> Outcome:
    """Sources that the folder holds for the same pixels, models and criteria are kept."""
    job, assay = Job(request), request.model.description["assay"]
    with locked(folder):
        earlier = read_run(folder, assay) if earlier_outputs(folder) else None
        work = EarlierWork(folder, earlier, job) if earlier else None
        given = {source.name: source.design for source in job.sources}
        control = work.restore_corrections() if work else request.options.control
        run = job.new_run(settle({s.name: s.design for s in job.sources}, control))
        plans = (work and work.plans()) or _plans(job, run, folder)
        if work:
            run["review"] = work.review(plans)

        kinds = job.analyser.mask_kinds
        claimed = [name for source in job.sources for name in claimed_names(source.stem, kinds)]
        tables = [*request.analyser.tabulator(run).columns, "fields", "errors", *exports.TABLES]
        named = [RUN, "report.html", exports.WORKBOOK, *(f"{name}.csv" for name in tables)]
        check_free(folder, [*named, *claimed], job.input_paths)
        # Finished results stay whole until the new ones are; without any, nothing is at stake.
        root = folder / NEW_RECORDS if earlier and earlier["complete"] else folder
        if root == folder:
            outputs = [*(earlier["outputs"] if earlier else ()), RUN, "errors.csv", *claimed]
            unfinished = earlier or run | {
                "fields": [_entry(s) | {"fingerprint": ""} for s in job.sources]
            }
            write_json(folder / RUN, unfinished | {"outputs": sorted(set(outputs))})

        entries, homes = [], {}
        for source, (entry, home) in job.each(_Recorder(job, plans, folder, root)):
            corrected = source.design != given[source.name]
            entries.append(entry | ({"original_design": given[source.name]} if corrected else {}))
            homes[source.stem] = home
        if not entries and root == folder:
            write_table(folder / "errors.csv", ERROR_COLUMNS, map(vars, job.failures))
        run = job.finished(run, entries)
        if work:
            work.check_labels()  # a run is long enough for someone to have edited them meanwhile
            run["unreadable"] = work.unreadable(entries)
        outcome = _publish(folder, request.analyser, run, homes, job.input_paths, collect)
        shutil.rmtree(folder / NEW_RECORDS, ignore_errors=True)
        return outcome


def revise(
    folder: Path,
    analyser: type[Analyser[Any]],
    review: Path | None = None,
    sheet: Path | None = None,
    plate_map: Path | None = None,
    control: Control = None,
    history: Sequence[Path] = (),
    scoring: Settings | None = None,
) -> Outcome:
    """Rebuild the tables and the report from the records; no image is read.

    `scoring` may differ from the run's in its criteria `OF_TABLES`.
    """
    with locked(folder):
        run = read_run(folder)
        require_records(folder, run)
        if sheet or plate_map:
            designs = corrected_designs(run["fields"], sheet, plate_map)
            for entry in run["fields"]:
                entry.setdefault("original_design", entry["design"])
                entry["design"] = designs[entry["name"]]
        designs = {entry["name"]: entry["design"] for entry in run["fields"]}
        run["control"] = settle(designs, control or run["control"])
        if history:
            run["history"] = analyser.tabulator.read_history(history, run)
        if scoring:
            run["parameters"]["scoring"] = scoring.model_dump()
        if review:
            decisions = read_decisions(review, analyser.tabulator.noun)
            store_decisions(folder, analyser.tabulator(run), decisions)
        return _publish(
            folder, analyser, run, {}, filter(None, [review, sheet, plate_map, *history])
        )


def _plans(job: Job, run: Run, folder: Path | None = None) -> Mapping[str, Plan]:
    try:
        return job.analyser.plans(job.sources, run["control"])
    except NeedsOption as error:
        given = [
            Path(path).resolve() for path in job.request.inputs if isinstance(path, str | Path)
        ]
        # Among the inputs, the next run would take the picture for one of them.
        if not folder or any(map(folder.resolve().is_relative_to, given)):
            folder = Path(mkdtemp(prefix="mitoflow-"))
        write_bytes(folder / error.name, error.picture)
        raise MitoflowError(f"{error}. Read it from {folder / error.name}") from None


def _entry(source: Source) -> Entry:
    return {"name": source.name, "stem": source.stem, "design": source.design}


class _Recorder:
    """Gives a source its record, unless it has one; returns its entry and where the record is."""

    def __init__(self, job: Job, plans: Mapping[str, Plan], folder: Path, root: Path) -> None:
        self.job, self.plans, self.folder, self.root = job, plans, folder, root
        cluster = job.request.cluster
        self.remote = cluster and cluster.carry(partial(_analysed_elsewhere, job.analyser))

    def __call__(self, source: Source, on_frame: Callable[[], None]) -> tuple[Entry, Path]:
        plan, stem = self.plans[source.name], source.stem
        key = self.job.key(source, plan)
        entry = _entry(source) | {"key": key, "plan": plan} | self.job.provenance(source)
        for home in dict.fromkeys([self.folder, self.root]):
            if RecordFiles(home, stem).holds(key):
                return entry, home
        files, names = RecordFiles(self.root, stem), list[str]()
        files.clear(self.job.analyser.mask_kinds)

        def keep(name: str, content: bytes) -> None:
            write_bytes(self.root / name, content)
            names.append(name)

        if self.remote:
            record, contents = self.remote(source, plan)
            for name, content in contents.items():
                keep(name, content)
        else:
            record = _analysed(self.job.analyser, source, plan, keep, on_frame)
        kinds = self.job.analyser.mask_kinds  # a table of measured cells has none
        files.save(record, key, names, [kind for kind in kinds if mask_name(stem, kind) in names])
        return entry, self.root


def _analysed(
    analyser: Analyser[Any],
    source: Source,
    plan: Plan,
    keep: Callable[[str, bytes], None],
    on_frame: Callable[[], None] = lambda: None,
) -> dict[str, Any]:
    hooks = Hooks(lambda picture, jpeg: keep(picture_name(source.stem, picture), jpeg), on_frame)
    analysed = analyser.analyse(source, plan, hooks)
    for kind, mask in analysed.masks.items():
        keep(mask_name(source.stem, kind), mask.tiff(source.pixel_size))
    return analysed.record


def _analysed_elsewhere(
    analyser: Analyser[Any], source: Source, plan: Plan
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """A cluster's worker does not share the folder, so the files come back with the record."""
    contents: dict[str, bytes] = {}
    return _analysed(analyser, source, plan, contents.__setitem__), contents


def _publish(
    folder: Path,
    analyser: type[Analyser[Any]],
    run: Run,
    new_homes: Mapping[str, Path],
    inputs: Iterable[Path],
    collect: bool = False,
) -> Outcome:
    """`new_homes` has, by stem, where a source's files wait, if they are not in `folder` yet."""
    homes = {entry["stem"]: new_homes.get(entry["stem"], folder) for entry in with_files(run)}
    files = {
        path.relative_to(home).as_posix(): path
        for stem, home in homes.items()
        for name in claimed_names(stem, analyser.mask_kinds)
        for path in ((home / name).glob("[!.]*") if name.endswith("/") else [home / name])
        if path.is_file()
    }
    log = ReviewLog(folder, run)
    log.add()
    run["logged"] = log.size()  # so that a review can tell whether the report is behind
    run["review"] = Fields(run["fields"]).in_force(log.history())
    recounted = {stem for stem, home in homes.items() if home != folder}
    scratch = fresh_folder(folder / NEW_TABLES)
    try:
        outcome = Outputs(analyser, run, collect, folder, recounted).write(
            scratch,
            lambda entry: RecordFiles(homes[entry["stem"]], entry["stem"]).load(),
            Album(scratch, files),
        )
        made = {p.relative_to(scratch).as_posix(): p for p in scratch.rglob("*") if p.is_file()}
        if labels_edited(folder, run):
            made[LABELS] = folder / LABELS
        elif LABELS in made:
            run["labels"] = file_hash(made[LABELS])
        # An overlay that was drawn again is among both, and the new one wins.
        files = dict(sorted(made.items())) | files | made | {RUN: scratch / RUN}
        check_free(folder, files, inputs)
        run |= {"outputs": list(files), "complete": True}
        write_json(scratch / RUN, run)
        new = {name: path for name, path in files.items() if path != folder / name}
        replace_files(folder, new, _earlier_files(folder) - files.keys())
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return outcome


def _earlier_files(folder: Path) -> set[str]:
    listed = earlier_outputs(folder)
    paths = [inner for path in listed for inner in (path.glob("*") if path.is_dir() else [path])]
    for parent in {path.parent for path in listed}:
        paths += parent.glob(".*.partial.*")  # from a run that was killed
    return {path.relative_to(folder).as_posix() for path in paths if path.is_file()}
