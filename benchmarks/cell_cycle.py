"""The default network beside the paper's. It is trained, since its doubts cost it time."""

import time
from typing import TYPE_CHECKING

import numpy as np

from benchmarks.timing import Timing, row, sealed
from mitoflow.assays.cell_cycle import train
from mitoflow.assays.cell_cycle.cells import Cells
from mitoflow.assays.cell_cycle.classifier import Classifier
from mitoflow.assays.cell_cycle.crops import Levels, crops_at
from mitoflow.assays.cell_cycle.settings import CnnSettings, SlimSettings
from mitoflow.assays.cell_cycle.simulation import CHANNELS, draw_field
from mitoflow.inference.runtime import Hardware
from mitoflow.results.workers import usable_cores
from mitoflow.training.loop import fit

if TYPE_CHECKING:
    from benchmarks.run import Bench


def run(bench: "Bench") -> None:
    work = bench.work
    random, crops, phases = np.random.default_rng(0), [], []
    for drawn in (draw_field(random) for _ in range(8)):
        field = drawn.stack.max(0)[:2]
        crops.append(Levels.of(field, "foreground")(crops_at(field, drawn.centres, 130, 2)))
        phases += ["G2" if phase == "G2" else "G1/S" for phase in drawn.phases]
    cells = Cells(
        np.concatenate(crops), np.array(phases), np.full(len(phases), np.nan), np.zeros(0)
    )
    facts = {
        "classes": ["G1/S", "G2"],
        "channels": CHANNELS[:2],
        "all_channels": CHANNELS,
        "dna": "Hoechst",
    }
    facts |= {"marker": None, "levels": None, "standardise": "foreground", "pixel_size": None}
    timings = []
    for settings in (CnnSettings(steps=1, reports=1), SlimSettings(steps=200, reports=1)):
        task = train.CellTask(cells, cells, facts, settings)
        *_, last = fit(task, settings)
        model = sealed(work / settings.NETWORK, "cell_cycle", settings.NETWORK, task, last.network)
        classifier, start = (
            Classifier.load(model, Hardware(threads=usable_cores())),
            time.perf_counter(),
        )
        for _ in range(3):
            classifier.probabilities(cells.crops)
        timings.append(Timing(1000 * (time.perf_counter() - start) / (3 * len(phases))))
    row("1,000 simulated crops of 130×130, `slim`", timings[1], "`cnn`", timings[0])
