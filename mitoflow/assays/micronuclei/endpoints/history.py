"""A laboratory's earlier vehicle controls, from results folders or from a table.

They are kept in `run.json`, so that `report` needs them no more than it needs the images.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from natsort import natsorted

from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.errors import MitoflowError
from mitoflow.inputs.folders import RUN, earlier_outputs
from mitoflow.results.analysis import Run
from mitoflow.results.folder import read_run
from mitoflow.statistics.columns import arm_columns
from mitoflow.statistics.design import comparable, control_names
from mitoflow.statistics.experiment import arm_part
from mitoflow.tables import read_frame


class Culture(TypedDict):
    source: str
    culture: str
    arm: str
    time: str
    micronucleated: float
    scored: float
    image: str  # the fingerprint of one of its fields, by which it is known again


def arm_of(design: Mapping[str, str]) -> str:
    """With every column that could divide an experiment, though it may not divide this one."""
    parts = (arm_part(column, design[column]) for column in arm_columns(design) if design[column])
    return ", ".join(filter(None, [design.get("arm", ""), *parts]))


def read_history(paths: Sequence[Path], run: Run) -> list[Culture]:
    """Each path is a results folder, a folder of them, or a table. No culture counts twice."""
    from mitoflow.assays.micronuclei.endpoints.history_table import cultures_in_table

    cultures: dict[Any, Culture] = {}
    for path in dict.fromkeys(path.resolve() for path in paths):
        if not path.exists():
            raise MitoflowError(f"--history {path}: no such file or folder")
        if path.is_file() and not _is_table_of_results(path):
            found = cultures_in_table(path, run)
        else:
            found = [culture for folder in _results(path) for culture in _cultures(folder, run)]
        for number, culture in enumerate(found):
            cultures.setdefault(culture["image"] or (path, number), culture)
    return list(cultures.values())


def _is_table_of_results(path: Path) -> bool:
    """Such a table does not say which model made it, but its folder does."""
    named = re.fullmatch(r"(run\.json|(fields|wells|replicates|conditions)\.csv)", path.name)
    return bool(named and earlier_outputs(path.parent))


def _results(path: Path) -> list[Path]:
    folder = path if path.is_dir() else path.parent
    if earlier_outputs(folder):
        return [folder]
    inner = natsorted(run.parent for run in folder.rglob(RUN) if earlier_outputs(run.parent))
    # The results that are being written may well lie among the earlier ones.
    finished = [
        results
        for results in inner
        if (run := read_run(results))["complete"] and run["assay"] == "micronuclei"
    ]
    if not finished:
        raise MitoflowError(f"--history {path}: there are no results of `count` in this folder")
    return finished


def _cultures(folder: Path, run: Run) -> Iterator[Culture]:
    earlier = read_run(folder, "micronuclei")
    if not earlier["complete"]:
        raise MitoflowError(f"--history {folder}: this run did not finish")
    if difference := _difference(earlier, run):
        raise MitoflowError(
            f"--history {folder}: it was counted with {difference}, so its baseline differs. "
            "Recount those images with the present model and settings, or leave it out"
        )
    fields = read_frame(folder / "fields.csv")
    keys = ["arm", "time", "condition", "replicate"]
    for column in (*keys, "role", "left_out"):
        fields[column] = fields[column].astype(str).fillna("") if column in fields else ""
    fields = fields[fields["role"] != "start"]
    vehicle = fields.get("is_control")
    if vehicle is None or not vehicle.any():
        names = control_names(earlier["control"]) or control_names(run["control"])
        vehicle = fields["condition"].map(comparable).isin(list(map(comparable, names)))
    if not vehicle.any() and len(fields[["condition", "dose"]].drop_duplicates()) > 1:
        raise MitoflowError(
            f"--history {folder}: it has no control; name one with `mitoflow report --control`"
        )
    fields = fields[vehicle] if vehicle.any() else fields
    usable = (fields["left_out"] == "") & fields["micronucleated"].notna() & (fields["scored"] > 0)
    entries = {entry["name"]: entry for entry in earlier["fields"]}
    fields = fields.assign(arm=[arm_of(entries[name]["design"]) for name in fields["field"]])
    for (arm, time, _, replicate), rows in fields[usable].groupby(keys, sort=False):
        yield Culture(
            source=str(folder),
            culture=" ".join(filter(None, [folder.name, replicate])),
            arm=arm,
            time=time,
            micronucleated=int(rows["micronucleated"].sum()),
            scored=int(rows["scored"].sum()),
            image=min(entries[name]["fingerprint"] for name in rows["field"]),
        )


def _difference(earlier: Run, run: Run) -> str:
    """The first thing that differs, of those that decide what is scored."""
    models = [
        {"": side["model"]} | {f"{name} ": model for name, model in side["companions"].items()}
        for side in (earlier, run)
    ]
    for name in models[1] | models[0]:
        before, now = (side.get(name, {}).get("hash", "none") for side in models)
        if before != now:
            return f"another {name}model ({before[:12]}, not {now[:12]})"
    then, current = (
        CountSettings(**side["parameters"]["scoring"]).of_records() for side in (earlier, run)
    )
    changed = [name for name in current if then[name] != current[name]]
    return next((f"{name} {then[name]}, not {current[name]}" for name in changed), "")
