"""Trains the outliner that ships, and scores its recipe on each field of `usiigaci` in turn."""

from pathlib import Path

import numpy as np
import torch

from mitoflow.assays.morphology.outliner.inference import outline_cells
from mitoflow.assays.morphology.outliner.training import OutlinerTask
from mitoflow.assays.morphology.settings import Outlining
from mitoflow.assays.morphology.simulation import draw_image
from mitoflow.inference.models import seal
from mitoflow.storage import fresh_folder, write_json
from mitoflow.training.export import as_function
from mitoflow.training.loop import fit
from mitoflow.training.settings import LoopSettings
from pipelines.morphology.outlines import dice, outlined

HERE = Path(__file__).parent
DRAWN, DRAWN_SHARE = 6, 0.12


def trained(fields: list) -> tuple[OutlinerTask, torch.nn.Module]:
    random = np.random.default_rng(1234)
    drawn = [(one.image, one.labels) for one in (draw_image(random) for _ in range(DRAWN))]
    task = OutlinerTask(
        [*fields, *drawn],
        [(1 - DRAWN_SHARE) / len(fields)] * len(fields) + [DRAWN_SHARE / DRAWN] * DRAWN,
    )
    *_, last = fit(task, LoopSettings(steps=900, batch=10, reports=1))
    return task, last.network.eval()


def main() -> None:
    fields, out = (
        outlined(HERE / "raw/morphology/usiigaci"),
        fresh_folder(HERE / "artifacts/outliner"),
    )
    task, network = trained(fields)
    task.export(network, weights := fresh_folder(out / "weights"))
    seal(
        weights,
        {
            "assay": "morphology",
            "method": "outliner",
            "data": {"datasets": ["usiigaci", "simulated"]},
        },
    )
    scores = []
    for number, (image, cells) in enumerate(fields):
        _, network = trained(fields[:number] + fields[number + 1 :])
        with torch.no_grad():
            scores.append(
                dice(
                    outline_cells(image, Outlining().smallest_cell, 1, as_function(network)) > 0,
                    cells > 0,
                )
            )
        print(f"Field {number + 1}, held out: Dice {scores[-1]:.3f}", flush=True)
    write_json(out / "held_out.json", scores)


if __name__ == "__main__":
    main()
