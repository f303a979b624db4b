"""The labelled crops of a manifest, and labels from a marker channel."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.cell_cycle.crops import Levels, crops_at, left_out
from mitoflow.assays.cell_cycle.gain import Brightness
from mitoflow.assays.cell_cycle.layouts import Item, items
from mitoflow.assays.cell_cycle.settings import CutSettings
from mitoflow.assays.nucleus_model import nucleus_segmenter, shipped_classifier
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.inference.runtime import Hardware
from mitoflow.nuclei.diameter import find_diameter
from mitoflow.nuclei.locations import Located, locate
from mitoflow.results.workers import in_parallel, usable_cores
from mitoflow.storage import StoredArrays


@dataclass(frozen=True)
class Cells(StoredArrays):
    crops: Array  # (N, C, Y, X), without the marker; those from fields are standardised
    labels: Array  # text; empty where the marker is to decide
    marker: Array  # the log of its level; NaN without one
    levels: Array  # (N, 2, C): the offset and scale that its field had; NaN for a crop

    def numbered(self, description: dict[str, Any]) -> Array:
        """Each cell's place among `description["classes"]`."""
        labels = self.labels.astype(object)
        if marker := description["marker"]:
            by_level = np.array(marker["classes"])[
                np.searchsorted(marker["thresholds"], np.nan_to_num(self.marker))
            ]
            labels = np.where(labels == "", by_level, labels)
        if unknown := set(labels) - set(description["classes"]):
            raise MitoflowError(f"the class {unknown.pop()!r} has no cell among the training data")
        return np.array([description["classes"].index(label) for label in labels])


def input_channels(manifest: pd.DataFrame) -> list[str]:
    markers = set(manifest["marker"].dropna())
    return [name for name in manifest["channels"].iloc[0] if name not in markers]


def marker_levels(marker: Array, found: Located) -> Array:
    """The log of each nucleus's mean. Never standardised by field, which would undo an arrest."""
    where, ids = found.mask.pixels()
    above = marker.ravel()[where] - np.percentile(marker[::3, ::3], 25)
    return np.log((np.bincount(ids, above, 1)[1:] / found.area).clip(1e-3))


def gather(
    manifest: pd.DataFrame,
    channels: list[str],
    settings: CutSettings,
    brightness: Brightness | None = None,
) -> Cells:
    parts = by_item(manifest, channels, settings, brightness)
    return Cells(*(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])))


def by_item(
    manifest: pd.DataFrame,
    channels: list[str],
    settings: CutSettings,
    brightness: Brightness | None = None,
) -> list[Cells]:
    """By dataset, and within one in the manifest's order. With `brightness`, as `predict` would."""
    segmenter = cache(lambda: nucleus_segmenter(Hardware()))
    classifier = cache(lambda: shipped_classifier(Hardware()))

    def cut(job: tuple[dict[str, Any], Item, float | None]) -> Cells:
        row, item, diameter = job
        pixels = dict(zip(row["channels"], item.load(), strict=True))
        if missing := [name for name in channels if name not in pixels]:
            raise MitoflowError(f"{row['item']} has no channel {missing[0]}")
        field, marker = np.stack([pixels[name] for name in channels]), pixels.get(row["marker"])
        if not item.whole:
            level = (
                np.nan
                if marker is None
                else np.log(max(1e-3, marker.mean() - np.percentile(marker, 25)))
            )
            return Cells(
                field[None].astype(np.float32),
                np.array([row["label"]]),
                np.array([level]),
                np.full((1, 2, len(field)), np.nan),
            )
        levels = Levels.of(field, settings.standardise)
        if row["points"]:
            centres = np.array([point[:2] for point in row["points"]])
            labels, means = [point[2] for point in row["points"]], np.full(len(centres), np.nan)
        else:
            found = locate(pixels[row["dna"]], diameter or 30, segmenter())
            kept = np.array(left_out(found, diameter or 30, classifier())) == ""
            centres = found.centres[kept]
            labels = [row["label"]] * kept.sum()
            means = np.full(kept.sum(), np.nan)
            if marker is not None:
                means = marker_levels(marker, found)[kept]
        crops = crops_at(field, centres, settings.side)
        if brightness:
            levels = brightness.of_field(levels, crops, settings.standardise)
        each = np.broadcast_to([levels.offset, levels.scale], (len(centres), 2, len(field)))
        return Cells(levels(crops), np.array(labels, str), means, each)

    def jobs() -> Iterator[tuple[dict[str, Any], Item, float | None]]:
        for (root, dataset), rows in manifest.groupby(["root", "dataset"]):
            by_name = {f"{dataset}/{item.name}": item for item in items(root / dataset)}
            pairs = [(row, by_name[row["item"]]) for row in rows.to_dict("records")]
            fields = [(row, item) for row, item in pairs if item.whole and not item.points]
            dna = (item.load()[row["channels"].index(row["dna"])] for row, item in fields)
            diameter = find_diameter(dna, segmenter()) if fields else None
            yield from ((row, item, diameter) for row, item in pairs)

    parts = list(in_parallel(cut, jobs(), usable_cores()))
    if len(sizes := {part.crops.shape[2:] for part in parts}) > 1:
        raise MitoflowError(
            f"crops are of mixed sizes, {sorted(sizes)}; prepare.side must match them"
        )
    return parts
