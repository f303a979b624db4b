"""Phenotypes through the whole product, on fields composed of labelled crops."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.labels.truth import read_truth
from mitoflow.imaging import Array
from mitoflow.nuclei.cutouts import Cutout, cut_out
from mitoflow.nuclei.phenotypes import CONDENSED
from pipelines.micronuclei.composition import (
    calls_on,
    compose,
    count_screen,
    measure_rows,
    rounded_cell,
)

ARRESTS = (0.05, 0.7)
REPLICATES, FIELDS, CELLS = 3, 5, 200


def cutouts(manifest: pd.DataFrame) -> list[Cutout]:
    rows = manifest.to_dict("records")
    found = (cut_out(read_truth(row).image, row["phenotype"], whole=True) for row in rows)
    return [cutout for cutout in found if cutout]


def compose_field(cells: Sequence[Cutout], random: np.random.Generator) -> tuple[Array, Array]:
    """H2B is expressed over a fourfold range, and condensed chromatin is twice as bright."""

    def lit(cell: Cutout) -> tuple[Array, Array]:
        pixels = cell.pixels * 2 ** random.uniform(-1, 1)
        if cell.phenotype in CONDENSED:
            return 2 * pixels, rounded_cell(cell.mask, cell.diameter)
        return pixels, cell.mask

    return compose([lit(cell) for cell in cells], cells[0].diameter, random)


def _called(
    design: Sequence[tuple[str, int, list[Cutout]]], control: str | None, **options: Any
) -> tuple[pd.DataFrame, Any]:
    random = np.random.default_rng(0)
    drawn = [compose_field(cells, random) for *_, cells in design]
    fields = [(*row[:2], image) for row, (image, _) in zip(design, drawn, strict=True)]
    counts = count_screen(fields, control, **options)
    calls = [
        calls_on(labels, counts, name).assign(
            condition=condition, label=[cell.phenotype for cell in cells]
        )
        for (condition, _, cells), (_, labels), name in zip(
            design, drawn, counts.masks, strict=True
        )
    ]
    return pd.concat(calls), counts


def recalls(cells: Sequence[Cutout], **options: Any) -> dict[str, Any]:
    """Each crop once. A cell that is not found counts as called wrongly."""
    order = np.random.default_rng(0).permutation(len(cells))
    parts = np.array_split(order, -(-len(cells) // CELLS))
    calls, _ = _called([("all", 1, [cells[i] for i in part]) for part in parts], None, **options)
    recall = (calls["phenotype"] == calls["label"]).groupby(calls["label"]).mean()
    return {"data": "composed", "recall": recall.to_dict(), "mean_recall": recall.mean()}


def arrest(cells: Sequence[Cutout], **options: Any) -> dict[str, Any]:
    random = np.random.default_rng(0)
    resting = [cell for cell in cells if cell.phenotype == "interphase"]
    condensed = [cell for cell in cells if cell.phenotype in CONDENSED]

    def draw(frequency: float) -> list[Cutout]:
        pools = (condensed if i < frequency * CELLS else resting for i in range(CELLS))
        return [pool[random.integers(len(pool))] for pool in pools]

    design = [
        (f"{frequency:.0%}", replicate, draw(frequency))
        for frequency in ARRESTS
        for replicate in range(REPLICATES)
        for _ in range(FIELDS)
    ]
    calls, counts = _called(design, f"{ARRESTS[0]:.0%}", **options)
    out = ~calls["class"].isin(["normal", "irregular", "micronucleated"])
    kept_out = out.groupby([calls["label"] != "interphase", calls["condition"]]).mean()
    micronucleated = measure_rows(counts, "micronucleated")
    return {
        "data": "composed",
        "condensed_kept_out": kept_out[True].to_dict(),
        "interphase_lost": kept_out[False].to_dict(),
        "micronucleated": micronucleated["fraction"].to_dict(),
        "flags": micronucleated["flags"].to_dict(),
        "mitotic": measure_rows(counts, "mitotic")["fraction"].to_dict(),
        "apoptotic": measure_rows(counts, "apoptotic")["fraction"].to_dict(),
    }
