"""Fields composed of real cells, as crowded as a culture, and counted by the whole product."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
import tifffile

import mitoflow
from mitoflow.assays.micronuclei.counting.frames import Counts
from mitoflow.imaging import Array

COVERAGE = 0.2  # of a field by nuclei; the fullest `lincs` fields have 0.14
BACKGROUND, SIGNAL, NOISE = 500, 2000, 40


def compose(
    cells: Sequence[tuple[Array, Array]], diameter: float, random: np.random.Generator
) -> tuple[Array, Array]:
    """From the square pixels and masks of cells, an image and its labels, i + 1 for cell i.

    The size follows from their number and usual `diameter` alone, as if one camera took all.
    Cells lie at random, and may touch but not overlap. None is at the border.
    """
    size = max(len(pixels) for pixels, _ in cells)
    side = round(diameter * np.sqrt(len(cells) * np.pi / 4 / COVERAGE)) + size
    light, labels = np.zeros((side, side), np.float32), np.zeros((side, side), np.int32)
    for index in np.argsort([-mask.sum() for _, mask in cells]):
        turns = random.integers(4)
        pixels, mask = (np.rot90(part, turns) for part in cells[index])
        for top, left in random.integers(2, side - len(mask) - 1, (10_000, 2)):
            window = np.s_[top : top + len(mask), left : left + len(mask)]
            if not labels[window][mask].any():
                break
        light[window] += pixels
        labels[window][mask] = index + 1
    image = BACKGROUND + SIGNAL * light + random.normal(0, NOISE, light.shape)
    return image.clip(0).astype(np.uint16), labels


def count_screen(
    fields: Iterable[tuple[str, int, Array]], control: str | None = None, **options: Any
) -> Counts:
    """Each field is a condition, a replicate and an image, and is named by its number."""
    with tempfile.TemporaryDirectory() as folder:
        rows = []
        for number, (condition, replicate, image) in enumerate(fields):
            tifffile.imwrite(path := Path(folder, f"{number}.tif"), image)
            rows.append({"image": str(path), "condition": condition, "replicate": replicate})
        return mitoflow.count(pd.DataFrame(rows), control=control, **options)


def calls_on(labels: Array, counts: Counts, field: str) -> pd.DataFrame:
    """For each composed cell, the row of the nucleus that covers most of it; blank if none does."""
    found = counts.masks[field].nuclei
    both = (labels > 0) & (found > 0)
    pairs = (
        pd.DataFrame({"cell": labels[both], "nucleus": found[both]}).value_counts().reset_index()
    )
    best = pairs.drop_duplicates("cell").set_index("cell")["nucleus"]
    nuclei = counts.nuclei[counts.nuclei["field"] == field].set_index("nucleus")
    return nuclei.reindex(best.reindex(range(1, labels.max() + 1))).reset_index()


def measure_rows(counts: Counts, measure: str) -> pd.DataFrame:
    return counts.conditions[counts.conditions["measure"] == measure].set_index("condition")


def rounded_cell(mask: Array, diameter: float) -> Array:
    """The room that a mitotic cell takes: its chromatin, and a body nearly a nucleus across."""
    middle = len(mask) // 2
    return cv2.circle(mask.astype(np.uint8), (middle, middle), int(0.42 * diameter), 1, -1) > 0
