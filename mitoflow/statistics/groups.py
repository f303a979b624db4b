"""The groups of an experiment, and the control that each is compared with."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from natsort import natsort_keygen

from mitoflow.statistics.doses import dose_amount, hours

if TYPE_CHECKING:
    import pandas as pd

GROUP = ["arm", "time", "condition", "dose"]
REPLICATE = [*GROUP, "replicate"]
WELL = [*REPLICATE, "plate", "well"]
ABOUT_GROUP = ["role", "control", "is_control", "dose_value", "dose_unit"]
Key = tuple[str, ...]  # a group, in the order of GROUP


def group_name(key: Sequence[str]) -> str:
    arm, time, condition, dose = key
    setting = ", ".join(filter(None, [arm, time and f"time {time}"]))
    return " ".join(filter(None, [condition, dose, setting and f"({setting})"]))


def treatment_name(key: Sequence[str]) -> str:
    """Without its arm and time. This is what the column `control` holds."""
    return group_name(["", "", *key[2:]])


def keys_of(table: "pd.DataFrame") -> list[Key]:
    return list(zip(*(table[column].tolist() for column in GROUP), strict=True))


class ControlIndex(dict[tuple[str, str], dict[str, Key]]):
    """Control groups by arm and time, and then by name."""

    def __init__(self, controls: Iterable[Key]) -> None:
        self.at_start: dict[str, str] = {}
        for key in controls:
            self.setdefault((key[0], key[1]), {})[treatment_name(key)] = key
            if hours(key[1]) == 0:
                self.at_start[key[0]] = key[1]

    def serving(self, key: Key) -> dict[str, Key]:
        """Those of its own arm and time; else those that have no time, or time 0, or no arm."""
        places = (
            (arm, time) for arm in (key[0], "") for time in (key[1], "", self.at_start.get(arm, ""))
        )
        return next((self[place] for place in places if place in self), {})


def controls_of(table: "pd.DataFrame") -> dict[Key, Key]:
    """Each group's control, from the columns `control` and `is_control`. A control is its own."""
    table = table[table["control"] != ""]
    index = ControlIndex(keys_of(table[table["is_control"]]))
    named = dict(zip(keys_of(table), table["control"].tolist(), strict=True))
    return {key: found for key, name in named.items() if (found := index.serving(key).get(name))}


def paired(treated: Collection[str], control: Collection[str]) -> set[str]:
    """The replicates that a comparison is made within; none, for independent cultures.

    Where the two sides share few of their replicates, pairing would discard most of the data.
    """
    shared, fewer = set(treated) & set(control), min(len(treated), len(control))
    return shared if len(shared) >= min(fewer, max(2, fewer / 2)) else set()


def in_order(table: "pd.DataFrame", columns: list[str]) -> "pd.DataFrame":
    """By arm and time; then controls, treatments by dose, and positive controls."""
    natural = natsort_keygen()

    def rank(values: list[Any], order: Any) -> list[int]:
        places = {value: place for place, value in enumerate(sorted(set(values), key=order))}
        return [places[value] for value in values]

    orders = {
        "time": lambda time: (hours(time) or 0, natural(time)),
        "dose": lambda dose: (dose_amount(dose), dose),
    }
    ranks = [
        rank(table[name].tolist(), orders.get(name, lambda text: (natural(text.casefold()), text)))
        for name in columns
    ]
    ranks[2:2] = [(~table["is_control"]).tolist(), (table["role"] == "positive").tolist()]
    rows = list(zip(*ranks, strict=True))
    return table.iloc[sorted(range(len(rows)), key=rows.__getitem__)].reset_index(drop=True)


def facing_rows(
    cultures: "pd.DataFrame", controls: Mapping[Key, Key]
) -> tuple[list[int], list[list[int]]]:
    """The rows of the treated cultures that are compared, and the control's that each faces."""
    groups: dict[Key, dict[str, int]] = {}
    for row, (key, name) in enumerate(zip(keys_of(cultures), cultures["replicate"], strict=True)):
        groups.setdefault(key, {})[name] = row
    rows, facing = [], []
    for key, treated in groups.items():
        if controls.get(key) != key and (control := groups.get(controls.get(key, ()))):
            shared = sorted(paired(treated, control))
            for name in shared or treated:
                rows.append(treated[name])
                facing.append([control[name]] if shared else list(control.values()))
    return rows, facing
