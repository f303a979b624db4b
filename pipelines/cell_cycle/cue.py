"""Whether Grad-CAM finds a cue that was planted in simulated cells."""

import cv2
import numpy as np
import torch

from mitoflow.assays.cell_cycle.cells import Cells
from mitoflow.assays.cell_cycle.classifier import as_input, enlarged
from mitoflow.assays.cell_cycle.networks import GradCam
from mitoflow.assays.cell_cycle.settings import SlimSettings
from mitoflow.assays.cell_cycle.train import CellTask
from mitoflow.training.loop import fit

SIDE, RADIUS = 64, 8


def planted(random: np.random.Generator, count: int, shuffled: bool) -> tuple[Cells, np.ndarray]:
    """Every nucleus has four spots around it. In half of the cells one of them is a ring."""
    crops, places = np.zeros((count, 1, SIDE, SIDE), np.float32), []
    for index, (crop,) in enumerate(crops):
        cv2.circle(crop, (32, 32), int(random.integers(8, 12)), 1.0, -1)
        angles = random.uniform(0, 2 * np.pi) + np.arange(4) * np.pi / 2
        spots = (32 + 21 * np.column_stack([np.cos(angles), np.sin(angles)])).round().astype(int)
        for number, spot in enumerate(spots.tolist()):
            ring = index % 2 and not number
            cv2.circle(crop, spot, RADIUS - 2 if ring else 5, 1.0, 2 if ring else -1)
        places.append(spots[0])
    crops += random.normal(0, 0.2, crops.shape)
    labels = np.array(["plain", "cue"] * (count // 2))
    labels = random.permutation(labels) if shuffled else labels
    return Cells(crops, labels, np.full(count, np.nan), np.zeros(0)), np.array(places)


def peaks_on_the_cue(shuffled: bool, steps: int = 200) -> float:
    random = np.random.default_rng(0)
    (training, _), (tested, places) = planted(random, 600, shuffled), planted(random, 200, False)
    facts = {"classes": ["plain", "cue"], "channels": ["stain"], "marker": None, "levels": None}
    settings = SlimSettings(steps=steps, reports=1)
    task = CellTask(training, tested, facts, settings)
    *_, last = fit(task, settings)
    with torch.no_grad():
        maps = GradCam(last.network.eval())(
            torch.from_numpy(as_input(tested.crops[1::2], task.description))
        )
    peaks = enlarged(maps.numpy(), (SIDE, SIDE))[:, 1].reshape(-1, SIDE**2).argmax(1)
    apart = np.column_stack(np.divmod(peaks, SIDE)[::-1]) - places[1::2]
    return float(np.mean(np.hypot(*apart.T) <= RADIUS))
