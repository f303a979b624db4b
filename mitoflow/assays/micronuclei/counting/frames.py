"""A count as data frames and arrays."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import tifffile

from mitoflow.assays.micronuclei.counting import records, tables
from mitoflow.assays.micronuclei.counting.field import FieldCount
from mitoflow.assays.micronuclei.counting.folder import Outcome
from mitoflow.assays.micronuclei.counting.job import Job
from mitoflow.assays.micronuclei.counting.outputs import checked_review
from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.inputs.units import require
from mitoflow.statistics.summary import Summary


class Masks(NamedTuple):
    nuclei: Array
    micronuclei: Array


class MasksByField(Mapping[str, Masks]):
    """Label images by field name, each unpacked when it is asked for."""

    def __init__(self, names: Iterable[str], unpack: Callable[[str], Iterable[Array]]) -> None:
        self._names, self._unpack = list(names), unpack

    def __getitem__(self, name: str) -> Masks:
        return Masks(*self._unpack(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(frozen=True)
class Counts:
    """The tables of a results folder, under the same names."""

    nuclei: pd.DataFrame
    micronuclei: pd.DataFrame
    fields: pd.DataFrame
    wells: pd.DataFrame
    replicates: pd.DataFrame
    conditions: pd.DataFrame
    trends: pd.DataFrame
    errors: pd.DataFrame
    masks: Mapping[str, Masks]
    model: str


Objects = tuple[list[tables.Row], list[tables.Row]]


def count_in_memory(job: Job, model: str) -> Counts:
    def keep(count: FieldCount) -> tuple[records.Record, tuple[Runs, Runs]]:
        return records.to_record(count), (count.nucleus_mask, count.micronucleus_mask)

    objects, rows, masks = [], [], {}
    for one, (record, masks_of_one) in job.each(job.counter(keep)):
        objects.append(tables.object_rows(one.name, record, {}))
        rows.append(tables.field_row(one.name, one.design, record, objects[-1][0]))
        masks[one.name] = masks_of_one
    require(rows, job.failures)
    fields, summary = tables.conclude(rows, {}, job.control, job.options.scoring)
    lazy = MasksByField(masks, lambda name: (mask.dense() for mask in masks[name]))
    return _counts(objects, fields, summary, map(asdict, job.failures), lazy, model)


def counts_in_folder(folder: Path, outcome: Outcome) -> Counts:
    run, folder = outcome.run, folder.absolute()
    stems = {one["name"]: one["stem"] for one in run["fields"]}
    calls = checked_review(run).nuclei
    objects = [
        tables.object_rows(name, records.load(folder, stem), calls.get(name, {}))
        for name, stem in stems.items()
    ]

    def unpack(name: str) -> Iterator[Array]:
        names = records.file_names(stems[name])
        return (tifffile.imread(folder / names[kind]) for kind in records.MASKS)

    masks = MasksByField(stems, unpack)
    return _counts(
        objects, outcome.fields, outcome.summary, run["errors"], masks, run["model"]["origin"]
    )


def _counts(
    objects: list[Objects],
    fields: pd.DataFrame,
    summary: Summary,
    errors: Iterable[dict[str, str]],
    masks: MasksByField,
    model: str,
) -> Counts:
    nuclei, micronuclei = (
        pd.DataFrame([row for pair in objects for row in pair[part]], columns=list(columns))
        for part, columns in enumerate((tables.NUCLEUS_COLUMNS, tables.MICRONUCLEUS_COLUMNS))
    )
    return Counts(
        nuclei.astype({"micronuclei": "Int64", "area_um2": float}),
        micronuclei.astype({"nucleus": "Int64", "area_um2": float, "scored": bool}),
        fields,
        summary.wells,
        summary.replicates,
        summary.conditions,
        summary.trends,
        pd.DataFrame(errors, columns=["field", "file", "error"]),
        masks,
        model,
    )
