"""Where a control differs from plate to plate, each culture faces its part on the same plates."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from mitoflow.statistics.groups import GROUP, REPLICATE, Key, keys_of
from mitoflow.statistics.measures import Measure

# Plates that agree are pooled, since the few control wells of one make a noisy baseline.
PLATES_DIFFER = 0.01


@dataclass(frozen=True)
class PlateControls:
    cultures: list[dict[str, object]] = field(default_factory=list)  # a replicate, and its sums
    facing: dict[Key, dict[str, int]] = field(default_factory=dict)  # by replicate, one of those


def plate_controls(
    wells: pd.DataFrame, measure: Measure, controls: Mapping[Key, Key]
) -> PlateControls:
    """`wells` are those in which the measure was scored."""
    found, of_controls = PlateControls(), wells[wells["is_control"]]
    if of_controls["plate"].nunique() < 2:
        return found
    plates = of_controls.groupby([*REPLICATE, "plate"])[measure.sums].sum()
    uneven = {key for key, table in plates.groupby(GROUP) if _differ(table, measure)}
    sums = plates.to_dict("index")
    lying: dict[tuple[Key, str], set[str]] = defaultdict(set)
    for key, replicate, plate in zip(
        keys_of(wells), wells["replicate"], wells["plate"], strict=True
    ):
        if controls.get(key) in uneven and controls[key] != key:
            lying[key, replicate].add(plate)
    numbers: dict[tuple[Key, ...], int] = {}
    for (key, replicate), names in lying.items():
        places = tuple((*controls[key], replicate, plate) for plate in sorted(names))
        if all(place in sums for place in places):
            if places not in numbers:
                numbers[places] = len(found.cultures)
                totals = {name: sum(sums[place][name] for place in places) for name in measure.sums}
                found.cultures.append({"replicate": replicate, **totals})
            found.facing.setdefault(key, {})[replicate] = numbers[places]
    return found


def _differ(plates: pd.DataFrame, measure: Measure) -> bool:
    """By Pearson's test of one control's plates within its replicates."""
    replicates = plates.groupby("replicate")
    if not (degrees := len(plates) - replicates.ngroups):
        return False
    from scipy.special import chdtrc

    pooled = replicates.transform("sum")
    level = pooled[measure.events] / pooled[measure.total]
    expected = level * plates[measure.total]
    variance = expected if measure.per else expected * (1 - level)
    if measure.extra_variance:
        variance = variance + plates[measure.extra_variance].clip(lower=0)
    squares = (plates[measure.events] - expected) ** 2 / variance.where(variance > 0)
    return bool(chdtrc(degrees, squares.sum()) < PLATES_DIFFER)
