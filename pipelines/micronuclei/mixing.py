"""Screens with a known effect, composed of real test nuclei and counted by the whole product."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import tifffile

import mitoflow
from mitoflow.assays.micronuclei.labels.truth import Truth
from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.imaging.levels import level
from mitoflow.imaging.resample import resize, square
from mitoflow.nuclei.measure import nearest_nuclei
from mitoflow.tables import write_table

SHARES = (0.01, 0.03, 0.10)
REPLICATES, FIELDS, GRID = 3, 10, 15  # 2,250 nuclei for each condition in each replicate
DIAMETER, CELL = 32, 96  # px


def cut_out(truth: Truth) -> dict[bool, list[Array]]:
    """Each nucleus off the border with its own micronuclei, by whether it has any.

    Its surroundings stay, out to 0.3 diameters, with whatever specks they hold; neighbours go.
    """
    diameter = truth.diameter
    pixels, side = level(truth.image, diameter).pixels, round(CELL * diameter / DIAMETER)
    marks = Runs.of(truth.micronuclei).boxes()
    parents = np.append(0, nearest_nuclei(truth.nuclei, truth.micronuclei, marks, diameter)[0])
    owners = np.where(truth.micronuclei, parents[truth.micronuclei], truth.nuclei)
    found: dict[bool, list[Array]] = {False: [], True: []}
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
        found[has_one].append(resize(view, (CELL, CELL)))
    return found


def mixed_screen(truths: Sequence[Truth], model: str) -> dict[str, object]:
    cuts = [cut_out(truth) for truth in truths]
    pools = {kind: [view for cut in cuts for view in cut[kind]] for kind in (False, True)}
    random = np.random.default_rng(0)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for share in SHARES:
            for replicate in range(REPLICATES):
                places = FIELDS * GRID**2
                kinds = random.permutation(np.arange(places) < round(share * places))
                for field in kinds.reshape(FIELDS, GRID, GRID).tolist():
                    views = [[_draw(pools[kind], random) for kind in row] for row in field]
                    image = 500 + 2000 * np.block(views) + random.normal(0, 30, (GRID * CELL,) * 2)
                    rows.append(
                        {
                            "image": f"{len(rows)}.tif",
                            "condition": f"{share:.0%}",
                            "replicate": replicate,
                        }
                    )
                    tifffile.imwrite(
                        Path(folder, f"{len(rows) - 1}.tif"), image.clip(0).astype(np.uint16)
                    )
        write_table(Path(folder, "samples.csv"), list(rows[0]), rows)
        table = mitoflow.count(Path(folder, "samples.csv"), model=model, control="3%").conditions
    leading = table[table["measure"] == "micronucleated"].set_index("condition")
    return {
        "data": "composed",
        "nuclei_without": len(pools[False]),
        "nuclei_with": len(pools[True]),
        "fraction": leading["fraction"].to_dict(),
        "fold_change_over_3%": leading["fold_change"].to_dict(),
    }


def _draw(pool: list[Array], random: np.random.Generator) -> Array:
    return np.rot90(pool[random.integers(len(pool))], random.integers(4))
