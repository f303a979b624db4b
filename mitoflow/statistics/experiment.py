"""An experiment as a whole: its arms, the control of each group, and what was pooled."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from natsort import natsorted

from mitoflow.statistics.columns import (
    DESIGN_COLUMNS,
    REPEATS,
    SOLVENTS,
    arm_columns,
    meaning,
    squeezed,
)
from mitoflow.statistics.conditions import (
    Control,
    control_names,
    is_control,
    is_named,
    with_conditions,
)
from mitoflow.statistics.doses import dose_amount, parse_dose, typed_unit
from mitoflow.statistics.groups import GROUP, ControlIndex, Key, group_name, treatment_name
from mitoflow.statistics.rows import Design
from mitoflow.statistics.spellings import NO, YES, comparable, label_key

if TYPE_CHECKING:
    import pandas as pd

RESOLVED_COLUMNS = (*DESIGN_COLUMNS, "is_control", "dose_value", "dose_unit")
NOT_FACTORS = re.compile(
    r"scene|(well|plate)?(row|col|column)|notes?|comments?|remarks?|description|"
    r"(image)?(file|path|url|series|frame).*"
)
MOST_LISTED = 5


def listed(names: Iterable[str]) -> str:
    names = list(names)
    if len(names) > MOST_LISTED:
        names[MOST_LISTED - 1 :] = [f"{len(names) - MOST_LISTED + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


class Experiment:
    """From settled designs by field, `rows` with RESOLVED_COLUMNS, and `notes` to a reader."""

    def __init__(self, designs: Mapping[str, Design], control: Control) -> None:
        self.notes: list[str] = []
        designs = with_conditions(designs, control)
        self.rows: dict[str, dict[str, Any]] = {
            name: {column: design.get(column, "") for column in DESIGN_COLUMNS}
            | {"control": "", "is_control": False}
            for name, design in designs.items()
        }
        self._designs, self._names = designs, control_names(control)
        self._treated = [name for name, row in self.rows.items() if row["role"] != "start"]
        self._others = list(
            dict.fromkeys(key for d in designs.values() for key in d if key not in DESIGN_COLUMNS)
        )
        self._find_replicates()
        self._divide_into_arms()
        self._find_controls()
        self._assign_controls()
        self._add_numeric_doses()
        self._name_pooled_columns()

    def _key(self, name: str) -> Key:
        return tuple(self.rows[name][column] for column in GROUP)

    def _values(self, column: str, by: Sequence[str]) -> dict[Key, set[str]]:
        """The values that a column of the sheet takes within each combination of `by`."""
        found = defaultdict(set)
        for name in self._treated:
            place = tuple(self.rows[name][key] for key in by)
            found[place].add(self._designs[name].get(column, ""))
        return found

    def _varies(self, column: str, within: Sequence[str]) -> bool:
        return any(len(found) > 1 for found in self._values(column, within).values())

    def _find_replicates(self) -> None:
        """Where no column is called `replicate`, one such as `experiment` or `donor` serves."""
        if any(self.rows[name]["replicate"] for name in self._treated):
            return
        for column in (c for word in REPEATS for c in self._others if squeezed(c) == word):
            values = [self._designs[name].get(column) for name in self._treated]
            if all(values) and self._varies(column, GROUP):
                spellings: dict[str, str] = {}
                for name, row in self.rows.items():
                    value = self._designs[name].get(column, "")
                    row["replicate"] = spellings.setdefault(label_key(value), value)
                self._others.remove(column)
                return self._note(f"The column “{column}” was used as the replicate.")

    def _divide_into_arms(self) -> None:
        second = [column for column in self._others if meaning(column) in ("condition", "time")]
        dividing = list(filter(self._divides, [*arm_columns(self._others), *second]))
        for name, row in self.rows.items():
            parts = (arm_part(column, self._designs[name].get(column, "")) for column in dividing)
            row["arm"] = ", ".join(filter(None, [row["arm"], *parts]))

    def _divides(self, column: str) -> bool:
        """Not if it only repeats the conditions, as `genotype` may, or lies within them."""
        of_controls, of_others = defaultdict(set), set()
        for name in self._treated:
            design = self._designs[name]
            if is_control(design, self._names):
                place = self.rows[name]["arm"], self.rows[name]["time"]
                of_controls[place].add(design.get(column, ""))
            else:
                of_others.add(design.get(column, ""))
        if of_controls and not {"", *of_others} & set().union(*of_controls.values()):
            return False
        has_controls = any(len(values) > 1 for values in of_controls.values())
        return has_controls or self._varies(column, ["arm", "condition", "time"])

    def _find_controls(self) -> None:
        """In each arm: those that were named, or else its vehicles, or else each dose 0."""
        arms = defaultdict(list)
        for name in self._treated:
            arms[self.rows[name]["arm"]].append(name)
        stated = list({design.get("control", "") for design in self._designs.values()} - {""})
        for members in arms.values():
            rows = [self.rows[name] for name in members]
            untreated = [row for row in rows if dose_amount(row["dose"]) == 0]
            series = {row["condition"] for row in untreated}
            series &= {row["condition"] for row in rows if dose_amount(row["dose"]) > 0}
            vehicles_serve = not any(is_named(row, self._names) for row in rows)
            controls = [
                row
                for row in rows
                if (vehicles_serve and row["role"] == "vehicle")
                or (
                    is_named(row, [*self._names, *stated])
                    and (row["condition"] not in series or dose_amount(row["dose"]) <= 0)
                )
            ]
            if not controls and not self._names:
                controls = untreated
            for row in controls:
                row["is_control"] = True
            self._pool_doses(controls, {r["condition"] for r in rows if not r["is_control"]})

    def _pool_doses(self, controls: list[dict[str, Any]], also_treated: set[str]) -> None:
        """A vehicle's wells are one group, however much of it they hold."""
        doses = defaultdict(set)
        for row in controls:
            if row["condition"] not in also_treated:
                doses[row["condition"]].add(row["dose"])
                row["dose"] = ""
            elif not row["dose"]:
                row["dose"] = "0"
        for condition, found in doses.items():
            if len(given := natsorted(found - {""})) > 1:
                self._note(f"The control {condition} pools {listed(given)} into one group.")

    def _assign_controls(self) -> None:
        groups = defaultdict(list)
        for name in self._treated:
            groups[self._key(name)].append(name)
        controls = [key for key, names in groups.items() if self._any_control(names)]
        order = [comparable(name) for name in self._names]
        ranks = {name: place for place, name in enumerate(order)}
        controls.sort(key=lambda key: ranks.get(comparable(key[2]), len(order)))
        index, own_controls = ControlIndex(controls), set(controls)
        series = {key[2] for key in groups if key not in own_controls}
        by_default, elsewhere = defaultdict(list), set()
        for key, names in groups.items():
            serving = list(index.serving(key).values())
            fitting = [key] if key in own_controls else self._fitting(key, serving, groups, series)
            if len(fitting) > 1:
                by_default[treatment_name(fitting[0])].append(key[2])
            if fitting and fitting[0][:2] != key[:2]:
                elsewhere.add(group_name(fitting[0]))
            for name in names:
                self.rows[name]["control"] = treatment_name(fitting[0]) if fitting else ""
                self.rows[name]["is_control"] = key in own_controls
        for control, conditions in by_default.items():
            self._note(
                f"Several controls fit {listed(dict.fromkeys(conditions))}. The first, {control}, "
                "was used. To choose each row's control, add a `control` column to the sample "
                "sheet."
            )
        if elsewhere:
            self._note(
                f"Groups with no control of their own arm and time are compared with "
                f"{listed(natsorted(elsewhere))}."
            )

    def _any_control(self, names: list[str]) -> bool:
        return any(self.rows[name]["is_control"] for name in names)

    def _fitting(
        self, key: Key, controls: list[Key], groups: Mapping[Key, list[str]], series: set[str]
    ) -> list[Key]:
        """The controls that the design points to, by its strongest sign."""
        if not controls:
            return []
        solvents = [column for column in self._others if squeezed(column) in SOLVENTS]

        def said(group: Key, columns: Sequence[str]) -> set[str]:
            cells = (self._designs[name].get(c, "") for name in groups[group] for c in columns)
            return {comparable(cell) for cell in cells if cell}

        if stated := said(key, ["control"]):
            return [
                control
                for control in controls
                if is_named(self._designs[groups[control][0]], list(stated))
            ]
        if len(controls) == 1:
            return controls
        solvent, words = said(key, solvents), _words(key[2])

        def fit(control: Key) -> tuple[bool | int, ...]:
            return (
                control[2] == key[2],
                bool(solvent & {comparable(control[2]), *said(control, solvents)}),
                len(words & _words(control[2])),
                bool(said(key, ["plate"]) & said(control, ["plate"])),
                bool(said(key, ["replicate"]) & said(control, ["replicate"])),
                control[2] not in series,
            )

        own = [control for control in controls if control[2] == key[2]]
        fits = {control: fit(control) for control in own or controls}
        best = max(fits.values())
        return [control for control, found in fits.items() if found == best]

    def _add_numeric_doses(self) -> None:
        """All doses of one kind are given in the unit that most of them were typed in."""
        typed: dict[str, Counter[str]] = defaultdict(Counter)
        for text in dict.fromkeys(row["dose"] for row in self.rows.values()):
            if (dose := parse_dose(text)) and dose.amount:
                typed[dose.unit][typed_unit(text)] += 1
        units = {kind: counts.most_common(1)[0][0] for kind, counts in typed.items()}
        only = next(iter(units.values())) if len(units) == 1 else ""
        for row in self.rows.values():
            dose = parse_dose(row["dose"])
            if row["is_control"] or (dose and not dose.amount):
                value, unit = 0.0, units.get(dose.unit, only) if dose else only
            elif dose:
                unit = units[dose.unit]
                value = float(f"{dose.amount / dose_amount(f'1 {unit}'):.9g}")
            else:
                value, unit = float("nan"), ""
            row |= {"dose_value": value, "dose_unit": unit}

    def _name_pooled_columns(self) -> None:
        conditions = {row["condition"] for row in self.rows.values()}
        for column in self._others:
            if NOT_FACTORS.fullmatch(squeezed(column)):
                continue
            values = set[str]().union(*self._values(column, []).values())
            mixed = self._varies(column, GROUP)
            if mixed and not (len(values) == len(self._treated) and _are_labels(values)):
                shown = listed(natsorted(value or "empty" for value in values))
                self._note(
                    f"The column “{column}” ({shown}) varies within conditions, and its values "
                    "were pooled. Rename it `arm` to compare within each value, or `replicate` "
                    "if its values are biological replicates."
                )
            elif (
                arm_columns([column])
                and len(values - conditions) > 1
                and self._varies(column, ["arm"])
            ):
                self._note(
                    f"Conditions differ in “{column}” too, which may confound the comparison."
                )

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def _are_labels(values: set[str]) -> bool:
    """Names or running numbers, as opposed to amounts."""
    if all(map(str.isdecimal, values)):
        return max(map(int, values)) - min(map(int, values)) < len(values)
    return not all(re.fullmatch(r"([\d.,]+\s*\D{0,6})?", value) for value in values)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.casefold()))


def arm_part(column: str, value: str) -> str:
    """`yes` in the column `S9` is `with S9`."""
    if value.casefold() in YES | NO:
        return f"{'with' if value.casefold() in YES else 'without'} {column}"
    return f"{column} {value}" if re.fullmatch(r"[\d.,% ]+|\w", value) else value


def with_controls(fields: "pd.DataFrame", control: Control) -> "pd.DataFrame":
    """A table with some of the design's columns, given the rest."""
    given = fields[[column for column in DESIGN_COLUMNS if column in fields]].to_dict("records")
    designs = {str(row): design for row, design in enumerate(given)}
    rows = Experiment(designs, control).rows.values()
    return fields.assign(**{name: [row[name] for row in rows] for name in RESOLVED_COLUMNS})
