"""Counting into a results folder, and revising one."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from mitoflow import __version__
from mitoflow.assays.micronuclei.counting import records
from mitoflow.assays.micronuclei.counting.job import Job
from mitoflow.assays.micronuclei.counting.outputs import checked_review, output_names, write_outputs
from mitoflow.errors import MitoflowError
from mitoflow.imaging.scene import naming
from mitoflow.inference.models import Model
from mitoflow.inputs.corrections import corrected_designs
from mitoflow.inputs.fields import Field
from mitoflow.inputs.provenance import provenance
from mitoflow.inputs.units import Progress, require
from mitoflow.results import results
from mitoflow.statistics.design import settle
from mitoflow.statistics.review import read_decisions
from mitoflow.statistics.summary import Summary
from mitoflow.storage import file_hash, value_hash


@dataclass(frozen=True)
class Outcome:
    run: dict[str, Any]
    fields: pd.DataFrame
    summary: Summary
    changes: list[str]


def count_into(folder: Path, job: Job, model: Model, progress: Progress | None = None) -> Outcome:
    """Fields already counted there with the same pixels, model and criteria are kept."""
    options = job.options
    planned = [{"name": one.name, "stem": one.stem, "design": one.design} for one in job.fields]
    run: dict[str, Any] = {
        "assay": "micronuclei",
        "complete": False,
        "model": model.identity(),
        "control": job.control,
        "parameters": asdict(options.channels)
        | {"diameter": options.diameter, "device": options.device}
        | {"masks": options.masks and str(options.masks), "scoring": options.scoring.model_dump()},
        "fields": planned,
        "outputs": output_names(planned),
        "errors": [],
        "review": [],
    }
    hashed, count = cache(file_hash), job.counter(records.as_files)

    def key_of(one: Field) -> str:
        with naming(one.dna[0].label):
            pixels = [hashed(path) for path in one.paths] or [_array_hash(one)]
        planes = [(s.position, s.time, s.channel, s.guessed) for s in (*one.dna, *one.cytoskeleton)]
        return value_hash(
            __version__, model.hash, run["parameters"], job.diameters[one.name], pixels, planes
        )

    def work(one: Field) -> dict[str, Any]:
        key = key_of(one)
        if not records.is_done(folder, one.stem, key):
            records.save(count(one, key), folder, one.stem)
        nuclei = len(records.load(folder, one.stem)["nuclei"]["area"])
        return {"key": key, "nuclei": nuclei} | provenance(one, hashed)

    with results.locked(folder):
        earlier = (
            results.read_run(folder, "micronuclei") if results.earlier_outputs(folder) else None
        )
        if earlier:
            run["review"] = _protect(folder, earlier, {one.stem: one for one in job.fields}, key_of)
        results.claim(folder, run["outputs"], (path for one in job.fields for path in one.paths))
        results.write_run(folder, run)
        run["fields"] = [
            {"name": one.name, "stem": one.stem, "design": one.design} | facts
            for one, facts in job.each(work, progress)
        ]
        for stem in {one.stem for one in job.fields} - {one["stem"] for one in run["fields"]}:
            for name in records.file_names(stem).values():  # from before its file went bad
                (folder / name).unlink(missing_ok=True)
        run["errors"] = [asdict(failure) for failure in job.failures]
        if not run["fields"]:
            results.write_errors(folder, job.failures)
        require(run["fields"], job.failures)
        return Outcome(run, *write_outputs(folder, run))


def _array_hash(one: Field) -> str:
    pixels = one.read_dna()
    return f"{pixels.shape}{pixels.dtype}{hashlib.sha256(pixels.tobytes()).hexdigest()}"


def _protect(
    folder: Path, earlier: dict[str, Any], fields: dict[str, Field], key_of: Callable[[Field], str]
) -> list[dict[str, str]]:
    """A person's work is never overwritten. Returns the review, which still holds."""
    reviewed = {row["field"] for row in earlier["review"]}
    for entry in earlier["fields"]:
        stem = entry["stem"]
        edited = records.edited_masks(folder, stem)
        if not edited and entry["name"] not in reviewed:
            continue
        if stem not in fields or not records.is_done(folder, stem, key_of(fields[stem])):
            work = f"{edited[0]} was edited" if edited else f"{entry['name']} was reviewed"
            raise MitoflowError(f"{work}, and this run would undo that; choose another --out")
    return earlier["review"]


def revise(
    folder: Path,
    review: Path | None,
    sheet: Path | None,
    plate_map: Path | None,
    control: str | None,
) -> Outcome:
    """Rebuild the tables and the report from the records; no image is read."""
    # Refuse a stranger's folder before putting a lock in it.
    results.read_run(folder, "micronuclei")
    with results.locked(folder):
        run = results.read_run(folder, "micronuclei")
        if any("key" not in one for one in run["fields"]):
            raise MitoflowError(f"{folder}: the count did not finish; run it again to resume it")
        if sheet or plate_map:
            designs = corrected_designs(run["fields"], sheet, plate_map)
            for one in run["fields"]:
                one.setdefault("original_design", one["design"])
                one["design"] = designs[one["name"]]
        designs = {one["name"]: one["design"] for one in run["fields"]}
        run["control"] = settle(designs, control or run["control"])
        if review:
            run["review"] = read_decisions(review)
        checked_review(run)
        run["outputs"] = output_names(run["fields"])
        results.claim(folder, run["outputs"], filter(None, [review, sheet, plate_map]))
        return Outcome(run, *write_outputs(folder, run))
