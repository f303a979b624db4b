"""A manifest: one row for each item, with its group and its split.

An assay's scan gives `item`, `group`, `split` (empty unless declared), `fault` (empty if it can be
read), `files_hash`, `content_hash`, a `count_<class>` for each class, and any columns of its own.
Where items can overlap, `parts` lists the hashes of what each is made of. Items with the same
pixels may share a split if each has its own `variant`.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from mitoflow.errors import MitoflowError
from mitoflow.storage import read_json, value_hash, write_json

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Rule:
    """What is expected of one column. A missing value passes."""

    column: str
    complaint: str
    low: float | None = None
    high: float | None = None
    allowed: Sequence[Any] | None = None
    unique: bool = False
    shown: str | None = None  # the column to quote, if not the one checked


def hashed_split(group: str, validation_share: float, test_share: float) -> str:
    """Depends on the group's name alone, so new data never moves old items."""
    place = int(value_hash(group)[:8], 16) / 16**8
    if place < test_share:
        return "test"
    return "validation" if place >= 1 - validation_share else "train"


def declared_split(path: Path, top: Path) -> str:
    """The split that a folder between `top` and `path` is named for, if any."""
    names = {"train": "train", "training": "train", "val": "validation"} | {s: s for s in SPLITS}
    parts = [part.lower() for part in path.relative_to(top).parts[:-1]]
    return next((names[part] for part in parts if part in names), "")


def assemble(
    rows: list[dict[str, Any]],
    exclude: Collection[str],
    move_to_validation: Collection[str],
    validation_share: float,
    test_share: float,
) -> pd.DataFrame:
    """Split the scanned rows, each with its `dataset`, and add the columns that rules check."""
    table = pd.DataFrame(rows)
    datasets, items = set(table["dataset"]), set(table["item"])
    for option, named in (("exclude", exclude), ("move_to_validation", move_to_validation)):
        listed = (item for item in named if item.split("/")[0] in datasets)
        if unknown := [item for item in listed if item not in items]:
            raise MitoflowError(f"data.{option} names {unknown[0]}, which is not an item")
    table = table[~table["item"].isin(exclude)].reset_index(drop=True)
    table["group"] = table["dataset"] + "/" + table["group"]
    hashed = table["group"].map(lambda group: hashed_split(group, validation_share, test_share))
    table["split"] = table["split"].where(table["split"] != "", hashed)
    moved = table["item"].isin(move_to_validation)
    if (table["split"][moved] == "test").any():
        raise MitoflowError("data.move_to_validation names a test item; only training items move")
    table.loc[moved, "split"] = "validation"

    table["splits_of_group"] = table.groupby("group")["split"].transform("nunique")
    if "content_hash" in table:
        table["splits_of_content"] = table.groupby("content_hash")["split"].transform("nunique")
        table["identity"] = table["content_hash"] + table.get("variant", "")
        places = table["item"] + " (" + table["split"] + ")"
        table["copies"] = places.groupby(table["content_hash"]).transform(" = ".join)
    training = table[table["split"] == "train"].filter(regex="^count_").astype(float).sum()
    if training.sum():
        table["rarest_class_share"] = training.min() / training.sum()
        table["class_counts"] = ", ".join(f"{n:.0f} {name[6:]}" for name, n in training.items())
    return table


def common_rules(smallest_class_share: float) -> list[Rule]:
    return [
        Rule("fault", "cannot be read", allowed=[""]),
        Rule("split", "the split is unknown", allowed=SPLITS),
        Rule("splits_of_group", "one group is in two splits", high=1, shown="group"),
        Rule("splits_of_content", "the same image is in two splits", high=1, shown="copies"),
        Rule("identity", "the same image appears twice", unique=True, shown="copies"),
        Rule(
            "rarest_class_share",
            "a class is too rare to learn",
            low=smallest_class_share,
            shown="class_counts",
        ),
    ]


def fingerprints(row: Mapping[str, Any]) -> set[str]:
    """What a model remembers of an item that it has seen."""
    parts = row.get("parts")
    hashes = [row["content_hash"], *(parts if isinstance(parts, list) else [])]
    return {digest[:16] for digest in hashes}


def write_manifest(table: pd.DataFrame, path: Path) -> None:
    write_json(path, as_stored(table))


def as_stored(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Only what each item is by itself, so that a change to one split leaves the others' files."""
    shared = [
        "splits_of_group",
        "splits_of_content",
        "identity",
        "copies",
        "rarest_class_share",
        "class_counts",
    ]
    items = table.drop(columns=shared, errors="ignore")
    return items.astype(object).where(items.notna(), None).to_dict("records")


def read_manifest(path: Path) -> pd.DataFrame:
    return pd.DataFrame(read_json(path))
