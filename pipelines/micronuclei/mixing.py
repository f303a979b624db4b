"""Screens with a known effect, composed of real test nuclei and counted by the whole product."""

from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from mitoflow.assays.micronuclei.labels.truth import Truth
from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.imaging.levels import level
from mitoflow.imaging.resample import resize, square
from mitoflow.nuclei.measure import nearest_nuclei
from pipelines.micronuclei.composition import compose, count_screen, measure_rows

Cell = tuple[Array, Array]  # pixels, and the mask of the nucleus with its micronuclei
FREQUENCIES = (0.01, 0.03, 0.10)
REPLICATES, FIELDS, CELLS = 3, 10, 225  # 2,250 nuclei for each condition in each replicate
DIAMETER, CELL = 32, 96  # px


def cut_out(truth: Truth) -> dict[bool, list[Cell]]:
    """Each nucleus off the border with its own micronuclei, by whether it has any.

    Its surroundings stay, out to 0.3 diameters, with whatever specks they hold; neighbours go.
    """
    diameter = truth.diameter
    pixels, side = level(truth.image, diameter).pixels, round(CELL * diameter / DIAMETER)
    marks = Runs.of(truth.micronuclei).boxes()
    parents = np.append(0, nearest_nuclei(truth.nuclei, truth.micronuclei, marks, diameter)[0])
    owners = np.where(truth.micronuclei, parents[truth.micronuclei], truth.nuclei)
    found: dict[bool, list[Cell]] = {False: [], True: []}
    for nucleus, box in enumerate(Runs.of(truth.nuclei).boxes(), 1):
        if box[:2].min() == 0 or (box[2:] == pixels.shape).any():
            continue
        corner = (box[:2] + box[2:] - side) // 2
        ids = square(owners, corner, side)
        has_one = bool(square(truth.micronuclei, corner, side)[ids == nucleus].any())
        if (
            has_one != (nucleus in truth.abnormal)
            or (ids == nucleus).sum() < (owners == nucleus).sum()
        ):
            continue  # the cut-out would not show what its label says
        to_own, to_others = (
            cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5)
            for mask in (ids == nucleus, (ids != nucleus) & (ids > 0))
        )
        near = np.clip(3 - to_own / (0.15 * diameter), 0, 1)
        clear = np.where(ids == nucleus, 1, np.clip((to_others - to_own) / (0.2 * diameter), 0, 1))
        view = (square(pixels, corner, side) * near * clear).astype(np.float32)
        mask = resize((ids == nucleus).astype(np.float32), (CELL, CELL)) > 0.5
        found[has_one].append((resize(view, (CELL, CELL)), mask))
    return found


def pooled(truths: Sequence[Truth]) -> dict[bool, list[Cell]]:
    cuts = [cut_out(truth) for truth in truths]
    return {kind: [cell for cut in cuts for cell in cut[kind]] for kind in (False, True)}


def mixed_fields(
    pools: dict[bool, list[Cell]],
) -> Iterator[tuple[str, int, Array, Array, list[bool]]]:
    """A condition, a replicate, an image, its cells' labels, and which have a micronucleus."""
    random = np.random.default_rng(0)
    for frequency in FREQUENCIES:
        for replicate in range(REPLICATES):
            places = FIELDS * CELLS
            kinds = random.permutation(np.arange(places) < round(frequency * places))
            for field in kinds.reshape(FIELDS, CELLS).tolist():
                cells = [pools[kind][random.integers(len(pools[kind]))] for kind in field]
                yield f"{frequency:.0%}", replicate, *compose(cells, DIAMETER, random), field


def mixed_screen(truths: Sequence[Truth], **options: Any) -> dict[str, object]:
    pools = pooled(truths)
    fields = (field[:3] for field in mixed_fields(pools))
    rows = measure_rows(count_screen(fields, "1%", **options), "micronucleated")
    return {
        "data": "composed",
        "nuclei_without": len(pools[False]),
        "nuclei_with": len(pools[True]),
        "fraction": rows["fraction"].to_dict(),
        "fold_change": rows["fold_change"].to_dict(),
    }
