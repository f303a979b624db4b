"""`report` for 1,000 conditions in three replicates, which should take under 20 s.

The baseline is the count that made those results, from one small field of each culture.
"""

import os
from itertools import product
from string import ascii_uppercase
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from benchmarks.timing import into_fresh, row, timed
from tests.drawing import draw_field, save

if TYPE_CHECKING:
    from benchmarks.run import Bench

DRUGS, DOSES, REPLICATES = 250, ("10 nM", "100 nM", "1 µM", "10 µM"), 3
DRAWN, CONTROLS = 40, 4  # different fields; wells of the control on each plate


def run(bench: "Bench") -> None:
    work, random = bench.work, np.random.default_rng(0)
    drawn = [save(work / f"{n}.tif", draw_field(n, (192, 192)).image) for n in range(DRAWN)]
    wells = [f"{letter}{column}" for letter in ascii_uppercase[:16] for column in range(1, 25)]
    treatments = list(product((f"drug {number}" for number in range(DRUGS)), DOSES))
    room, rows = len(wells) - CONTROLS, []
    for replicate, start in product(range(REPLICATES), range(0, len(treatments), room)):
        plate = f"plate {replicate + 1}-{start // room + 1}"
        layout = [("DMSO", "")] * CONTROLS + treatments[start : start + room]
        for well, (drug, dose) in zip(wells, layout, strict=False):
            os.link(drawn[random.integers(DRAWN)], image := work / f"{plate} {well}.tif")
            rows.append([image.name, drug, dose, replicate + 1, plate, well])
    columns = ["image", "condition", "dose", "replicate", "plate", "well"]
    pd.DataFrame(rows, columns=columns).to_csv(work / "samples.csv", index=False)
    counted = into_fresh(work / "out", "count", work / "samples.csv", "--control", "DMSO")
    name = f"`report`, {len(treatments):,} conditions in {len(rows):,} fields"
    row(name, timed("mitoflow", "report", work / "out"), "their `count`", counted)
