"""The concentrations of one substance in one arm, and which of them can be judged."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mitoflow.statistics.groups import GROUP, Key, group_name, keys_of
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
    places = {key: place for place, key in enumerate(rows["key"])}
    dosed = rows[(rows["dose_value"] > 0) & (rows["role"] != "positive") & ~rows["is_control"]]
    for (arm, time, substance, unit), doses in dosed.groupby([*SERIES, "dose_unit"], sort=False):
        control = summary.controls.get(doses["key"].iloc[0])
        vehicle = rows.iloc[places[control]] if control in places else None
        yield Series(arm, time, substance, unit, doses.sort_values("dose_value"), vehicle)


def cultures_by_group(summary: Summary) -> dict[Key, pd.DataFrame]:
    """The replicates in which anything was scored."""
    replicates = summary.replicates
    return dict(iter(replicates[np.isfinite(replicates[f"{MEASURE}_fraction"])].groupby(GROUP)))
