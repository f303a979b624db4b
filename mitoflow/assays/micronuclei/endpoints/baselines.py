"""Each vehicle control against the laboratory's earlier ones."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.endpoints.history import Culture
from mitoflow.assays.micronuclei.endpoints.series import MEASURE, Cultures, micronucleated
from mitoflow.statistics.control_limits import FEWEST_CULTURES, ControlLimits, control_limits
from mitoflow.statistics.design import arm_key, comparable
from mitoflow.statistics.doses import hours
from mitoflow.statistics.groups import Key, group_name
from mitoflow.statistics.summary import Summary

COLUMNS = (
    *("arm", "time", "control", "cultures", "mean", "limit_low", "limit_high", "fraction", "flags"),
)
Setting = frozenset[str]  # what is said of a culture's arm and time


@dataclass(frozen=True)
class Baseline:
    vehicle: pd.Series  # its row of `conditions`
    current: pd.DataFrame  # its replicates
    earlier: pd.DataFrame  # the history's cultures of this arm and time
    limits: ControlLimits | None
    lacking: str  # why there are none

    @property
    def name(self) -> str:
        return group_name(self.vehicle["key"])

    @property
    def within(self) -> bool:
        return bool(self.limits and self.limits.low <= self.vehicle["fraction"] <= self.limits.high)


def earlier_cultures(history: Sequence[Culture], images: Collection[str]) -> pd.DataFrame:
    """Without those of the `images` that are being judged: nothing is its own history."""
    rows = [
        culture for culture in history if not culture["image"] or culture["image"] not in images
    ]
    table = pd.DataFrame(rows, columns=list(Culture.__annotations__)).drop(columns="image")
    return table.assign(fraction=table[MEASURE] / table["scored"])


def baselines(
    summary: Summary,
    cultures: Cultures,
    history: pd.DataFrame,
    arms: Mapping[Key, str],
) -> dict[Key, Baseline]:
    """`arms` has all that the sheet says of each control's arm, also where there is but one."""
    rows, found = micronucleated(summary), {}
    settings = list(map(_setting, history["arm"], history["time"]))
    for _, vehicle in rows[rows["is_control"]].iterrows():
        wanted = _nearest(_setting(arms[vehicle["key"]], vehicle["time"]), set(settings))
        earlier = history[np.array([setting in wanted for setting in settings], bool)]
        events, totals = (earlier[name].to_numpy(float) for name in (MEASURE, "scored"))
        limits = control_limits(events, totals, max(1, vehicle["nuclei"]))
        lacking = "" if limits else _lacking(history, len(earlier))
        current = cultures.of([vehicle["key"]])
        found[vehicle["key"]] = Baseline(vehicle, current, earlier, limits, lacking)
    return found


def _setting(arm: str, time: str) -> Setting:
    parts = {arm_key(part) for part in arm.split(", ") if part}
    return frozenset(parts | ({f"time {hours(time) or comparable(time)}"} if time else set()))


def _nearest(wanted: Setting, known: set[Setting]) -> set[Setting]:
    """The same, or those that say less; failing these, the only one that says more."""
    if vaguer := {setting for setting in known if setting <= wanted}:
        return {setting for setting in vaguer if len(setting) == max(map(len, vaguer))}
    fuller = {setting for setting in known if setting > wanted}
    return fuller if len(fuller) == 1 else set()


def _lacking(history: pd.DataFrame, matching: int) -> str:
    if history.empty:
        return "there are no historical controls (give --history)"
    if matching:
        return (
            f"the history has {matching} matching culture(s), and control limits need "
            f"{FEWEST_CULTURES}"
        )
    kinds = history[["arm", "time"]].drop_duplicates().itertuples(False, None)
    listed = ", ".join(" ".join(filter(None, kind)) for kind in kinds)
    return f"the history has no culture of this arm and time, only of: {listed}"


def limits_table(found: Collection[Baseline]) -> pd.DataFrame:
    rows = []
    for baseline in found:
        vehicle, limits = baseline.vehicle, baseline.limits
        row = dict(vehicle[["arm", "time", "fraction"]]) | {"control": vehicle["condition"]}
        row |= {"cultures": len(baseline.earlier), "flags": baseline.lacking}
        if limits:
            row |= {"mean": limits.mean, "limit_low": limits.low, "limit_high": limits.high}
            row["flags"] = "" if baseline.within else "the control is not within the limits"
        rows.append(row)
    return pd.DataFrame(rows, columns=COLUMNS)
