"""The concentrations of one substance in one arm, and which of them can be judged."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from mitoflow.statistics.groups import Key, group_name, keys_of
from mitoflow.statistics.plate_controls import PlateControls, plate_controls
from mitoflow.statistics.summary import Summary

MEASURE = "micronucleated"
SERIES = ["arm", "time", "condition"]


@dataclass(frozen=True)
class Series:
    """`doses` has its rows of `conditions`, rising, with `key`, `withheld` and `cytotoxic`."""

    arm: str
    time: str
    substance: str
    unit: str
    doses: pd.DataFrame
    vehicle: pd.Series | None  # the control's row

    @property
    def name(self) -> str:
        return group_name((self.arm, self.time, self.substance, ""))

    @property
    def columns(self) -> dict[str, str]:
        return dict(zip(SERIES, (self.arm, self.time, self.substance), strict=True))


def micronucleated(summary: Summary) -> pd.DataFrame:
    """That measure's rows of `conditions`, by their groups, with what their flags say."""
    rows = summary.conditions[summary.conditions["measure"] == MEASURE]
    return rows.assign(
        key=keys_of(rows),
        withheld=rows["flags"].str.extract("withheld: ([^;]*)")[0].fillna(""),
        cytotoxic=rows["flags"].str.contains("(?:^|; )cytotoxic"),
    )


def dose_series(summary: Summary) -> Iterator[Series]:
    rows = micronucleated(summary)
    vehicles = {row["key"]: row for _, row in rows[rows["is_control"]].iterrows()}
    dosed = rows[(rows["dose_value"] > 0) & (rows["role"] != "positive") & ~rows["is_control"]]
    for (arm, time, substance, unit), doses in dosed.groupby([*SERIES, "dose_unit"], sort=False):
        vehicle = vehicles.get(summary.controls.get(doses["key"].iloc[0], ()))
        yield Series(arm, time, substance, unit, doses, vehicle)


class Cultures:
    """The replicates in which anything was scored."""

    def __init__(self, summary: Summary) -> None:
        self.measure = summary.measures[0]
        self._table, wells = (
            table[table[self.measure.column].notna()]
            for table in (summary.replicates, summary.wells)
        )
        self._by_plate = plate_controls(wells, self.measure, summary.controls)
        self._rows: dict[Key, list[int]] = defaultdict(list)
        for row, key in enumerate(keys_of(self._table)):
            self._rows[key].append(row)

    def of(self, groups: Iterable[Key]) -> pd.DataFrame:
        return self._table.take([row for group in groups for row in self._rows[group]])

    def by_plate(self, groups: Iterable[Key]) -> PlateControls:
        facing = self._by_plate.facing
        return PlateControls(self._by_plate.cultures, {k: facing[k] for k in groups if k in facing})

    def in_blocks(self, control: Key, groups: Sequence[Key], paired: bool) -> pd.DataFrame:
        """With the control's, and a `block` for the cultures that share a baseline."""
        table, by_plate = self.of([control, *groups]), self.by_plate(groups)
        if not by_plate.facing:
            return table.assign(block=table["replicate"] if paired else "")
        places = zip(keys_of(table), table["replicate"], strict=True)
        table = table.assign(block=[by_plate.facing.get(key, {}).get(day) for key, day in places])
        table = table.dropna(subset="block")
        controls = [
            by_plate.cultures[int(block)] | {"block": block, "dose_value": 0.0}
            for block in table["block"].unique()
        ]
        return pd.concat([pd.DataFrame(controls), table])
