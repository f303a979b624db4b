"""A count as data frames and arrays."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import pandas as pd

from mitoflow.imaging import Array
from mitoflow.results.outputs import Outcome

MaskReader = Callable[[str, str], Array]  # from a field's name and the kind of mask


class Masks(NamedTuple):
    nuclei: Array
    micronuclei: Array


class MasksByField(Mapping[str, Masks]):
    """Label images by field name, each unpacked when it is asked for."""

    def __init__(self, names: Iterable[str], read: MaskReader) -> None:
        self._names, self._read = list(names), read

    def __getitem__(self, name: str) -> Masks:
        return Masks(*(self._read(name, kind) for kind in Masks._fields))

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
    distribution: pd.DataFrame
    # These are empty unless the run has markers, a dose series, a history or roles.
    thresholds: pd.DataFrame = field(default_factory=pd.DataFrame)
    benchmarks: pd.DataFrame = field(default_factory=pd.DataFrame)
    history: pd.DataFrame = field(default_factory=pd.DataFrame)
    control_limits: pd.DataFrame = field(default_factory=pd.DataFrame)
    verdicts: pd.DataFrame = field(default_factory=pd.DataFrame)
    criteria: pd.DataFrame = field(default_factory=pd.DataFrame)


def as_counts(outcome: Outcome, read_mask: MaskReader) -> Counts:
    tables = outcome.tables
    typed = {
        "nuclei": tables["nuclei"].astype({"micronuclei": "Int64", "area_um2": float}),
        "micronuclei": tables["micronuclei"].astype(
            {"nucleus": "Int64", "area_um2": float, "scored": bool}
        ),
    }
    for name in ("nuclei", "micronuclei"):
        calls = [column for column in typed[name] if column.endswith("_positive")]
        typed[name] = typed[name].astype(dict.fromkeys(calls, "boolean"))
    return Counts(
        **{column.name: tables[column.name] for column in fields(Counts) if column.name in tables}
        | typed,
        masks=MasksByField(tables["fields"]["field"], read_mask),
        model=outcome.run["model"]["origin"],
    )
