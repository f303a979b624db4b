"""The one way from a request to results: in memory, into a folder, or again from its records."""

import shutil
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp
from typing import IO, Any

from mitoflow.errors import MitoflowError, NeedsOption
from mitoflow.imaging.labels import Runs
from mitoflow.inputs.folders import RUN, output_names
from mitoflow.inputs.source import Source
from mitoflow.reports import exports
from mitoflow.reports.embedding import Album
from mitoflow.results.analysis import Analysed, Analyser, Hooks, Plan, Run
from mitoflow.results.corrections import corrected_designs
from mitoflow.results.decision_checks import store_decisions
from mitoflow.results.decisions import Fields, read_decisions
from mitoflow.results.earlier_work import EarlierWork
from mitoflow.results.folder import (
    LABELS,
    earlier_run,
    labels_edited,
    locked,
    read_run,
    require_records,
    with_files,
)
from mitoflow.results.job import Job, Request
from mitoflow.results.outputs import ERROR_COLUMNS, Outcome, Outputs, load_writers
from mitoflow.results.ownership import SourceFiles, check_not_inputs, check_ours, written_files
from mitoflow.results.recording import Recorder, entry_of
from mitoflow.results.records import RecordFiles, claimed_names
from mitoflow.results.review_log import ReviewLog
from mitoflow.results.tabulated import Tabulated, read_tabulated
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
    remote = job.carried(analyse)

    def work(source: Source, on_frame: Callable[[], None]) -> Analysed:
        hooks = Hooks() if remote else Hooks(on_frame=on_frame)
        return (remote or analyse)(source, plans[source.name], hooks)

    analysed = list(job.each(work))
    entries = [entry_of(source) | {"fingerprint": ""} for source, _ in analysed]
    outputs = Outputs(request.analyser, job.finished(run, entries), collect=True)
    records = {source.name: result.record for source, result in analysed}
    outputs.survey(lambda entry: records[entry["name"]])
    for entry in entries:
        outputs.add(entry, records[entry["name"]])
    return outputs, {source.name: result.masks for source, result in analysed}


def run_into(folder: Path, request: Request, collect: bool = False) -> Outcome:
    """Sources that the folder holds for the same pixels, models and criteria are kept."""
    job = Job(request)
    with locked(folder), TemporaryFile(prefix=".", dir=folder) as lines:
        inputs = job.input_paths
        with ThreadPoolExecutor(1) as meanwhile:
            meanwhile.submit(load_writers, job.analyser.package, (s.design for s in job.sources))
            run, waiting = _record(folder, job, inputs, lines, tabulate=not collect)
        del job  # and its sources, whose memory the tables can then use
        lines.seek(0)
        tabulated = map(read_tabulated, lines)
        outcome = _publish(folder, request.analyser, run, inputs, waiting, collect, tabulated)
        shutil.rmtree(folder / NEW_RECORDS, ignore_errors=True)
        return outcome


def _record(
    folder: Path, job: Job, inputs: Sequence[str], lines: IO[bytes], tabulate: bool
) -> tuple[Run, set[str]]:
    """The run, which lists the folder's outputs so far, and the stems whose files wait.

    `lines` gets one for each of the run's fields, as `read_tabulated` takes it.
    """
    earlier = earlier_run(folder, job.request.model.description["assay"])
    work = EarlierWork(folder, earlier, job) if earlier else None
    given = [source.design for source in job.sources]
    control = work.restore_corrections() if work else job.request.options.control
    originals = {
        source.name: design
        for source, design in zip(job.sources, given, strict=True)
        if source.design is not design
    }
    run = job.new_run(settle({s.name: s.design for s in job.sources}, control))
    plans = (work and work.plans()) or _plans(job, run, folder)
    if work:
        run["review"] = work.review(plans)

    # Finished results stay whole until the new ones are; without any, nothing is at stake.
    root = folder / NEW_RECORDS if earlier and earlier["complete"] else folder
    outputs = _claim(folder, job, run, earlier, inputs)
    entries, waiting = [], set[str]()
    for source, recorded in job.each(Recorder(job, plans, folder, root, run if tabulate else None)):
        if (original := originals.get(source.name, source.design)) != source.design:
            recorded.entry["original_design"] = original
        entries.append(recorded.entry)
        lines.write(recorded.tabulated)
        if recorded.home != folder:
            waiting.add(source.stem)
    if not entries and root == folder:
        write_table(folder / "errors.csv", ERROR_COLUMNS, map(vars, job.failures))
    run = job.finished(run, entries)
    if work:
        work.check_labels()  # a run is long enough for someone to have edited them meanwhile
        run["unreadable"] = work.unreadable(entries)
    return run | {"outputs": outputs}, waiting


def _claim(
    folder: Path, job: Job, run: Run, earlier: Run | None, inputs: Sequence[str]
) -> list[str]:
    """Check that all the run's files can be written. Returns the outputs that the folder lists."""
    kinds, listed = job.analyser.mask_kinds, earlier["outputs"] if earlier else []
    claimed = [name for source in job.sources for name in claimed_names(source.stem, kinds)]
    tables = [*job.analyser.tabulator(run).columns, "fields", "errors", *exports.TABLES]
    named = [RUN, "report.html", exports.WORKBOOK, *(f"{name}.csv" for name in tables)]
    ours = output_names(listed)
    check_ours(folder, chain(named, claimed), ours)
    check_not_inputs(folder, chain(ours, (name for name in claimed if name.endswith("/"))), inputs)
    if earlier and earlier["complete"]:
        return listed
    listed = sorted({*listed, RUN, "errors.csv", *claimed})
    unfinished = earlier or run | {
        "fields": [entry_of(source) | {"fingerprint": ""} for source in job.sources]
    }
    write_json(folder / RUN, unfinished | {"outputs": listed})
    return listed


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
        return _publish(folder, analyser, run, filter(None, [review, sheet, plate_map, *history]))


def _plans(job: Job, run: Run, folder: Path | None = None) -> Mapping[str, Plan]:
    plan, cluster = partial(job.analyser.plans, job.sources, run["control"]), job.request.cluster
    try:
        return cluster.while_starting(plan) if cluster else plan()
    except NeedsOption as error:
        given = [
            Path(path).resolve() for path in job.request.inputs if isinstance(path, str | Path)
        ]
        # Among the inputs, the next run would take the picture for one of them.
        if not folder or any(map(folder.resolve().is_relative_to, given)):
            folder = Path(mkdtemp(prefix="mitoflow-"))
        write_bytes(folder / error.name, error.picture)
        raise MitoflowError(f"{error}. Read it from {folder / error.name}") from None


def _publish(
    folder: Path,
    analyser: type[Analyser[Any]],
    run: Run,
    inputs: Iterable[str | Path],
    waiting: Collection[str] = (),
    collect: bool = False,
    tabulated: Iterable[Tabulated | None] = (),
) -> Outcome:
    """`waiting` has the stems whose files are not in `folder` yet."""
    new_records = folder / NEW_RECORDS

    def home(stem: str) -> Path:
        return new_records if stem in waiting else folder

    stems = (entry["stem"] for entry in with_files(run))
    files = SourceFiles(((stem, home(stem)) for stem in stems), analyser.mask_kinds)
    others = _other_files(folder, output_names(run.pop("outputs")), files)
    log = ReviewLog(folder, run)
    log.add()
    run["logged"] = log.size()  # so that a review can tell whether the report is behind
    run["review"] = Fields(run["fields"]).in_force(log.history())
    scratch = fresh_folder(folder / NEW_TABLES)
    try:
        outcome = Outputs(analyser, run, collect, folder, waiting).write(
            scratch,
            lambda entry: RecordFiles(home(entry["stem"]), entry["stem"]).load(),
            Album(scratch, files),
            tabulated,
        )
        made = {p.relative_to(scratch).as_posix(): p for p in scratch.rglob("*") if p.is_file()}
        if labels_edited(folder, run):
            made[LABELS] = folder / LABELS
        elif LABELS in made:
            run["labels"] = file_hash(made[LABELS])
        # An overlay that was drawn again is among both, and the new one wins.
        made = dict(sorted(made.items()))
        moved = {name: files[name] for name, root in files.homes.items() if root is not folder}
        new = made | moved | made | {RUN: scratch / RUN}
        check_ours(folder, (name for name in new if name not in files), others)
        check_not_inputs(folder, chain(new, others), inputs)
        outputs = [*made, *(name for name in files if name not in made), RUN]
        run |= {"outputs": outputs, "complete": True}
        write_json(scratch / RUN, run)
        moves = {name: path for name, path in new.items() if path != folder / name}
        replace_files(folder, moves, others - new.keys())
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return outcome


def _other_files(folder: Path, ours: Collection[str], files: SourceFiles) -> set[str]:
    """Those of mitoflow's own that no source has now: tables, and what has become obsolete."""
    check_ours(folder, files, ours)
    return {name for name in written_files(folder, ours) if name not in files}
