"""Simulated phase-contrast images of spread and compact cells, whose sizes and shapes overlap."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mitoflow.assays.morphology.settings import SimulationSettings
from mitoflow.imaging import Array
from mitoflow.storage import write_bytes
from mitoflow.tables import write_table

BATCH = {"input": "samples.csv", "control": "control"}
PITCH, ACROSS = 112, 4
AXES = {"compact": (21, 15), "spread": (34, 13)}


@dataclass(frozen=True)
class Drawn:
    image: Array
    labels: Array
    cells: list[dict[str, float | str]]


def draw_image(random: np.random.Generator, compact_share: float = 0.45) -> Drawn:
    side, cells = PITCH * ACROSS, list[dict[str, float | str]]()
    labels, turn = np.zeros((side, side), np.uint8), np.linspace(0, 2 * np.pi, 48, endpoint=False)
    for number, place in enumerate(np.ndindex(ACROSS, ACROSS), 1):
        kind = "compact" if random.random() < compact_share else "spread"
        long, short = AXES[kind] * random.lognormal(0, [0.17, 0.12])
        ruffle = 1 + sum(0.06 * np.cos(n * turn + random.uniform(0, 7)) for n in (3, 4, 5))
        outline = (
            (long * np.cos(turn) + 1j * short * np.sin(turn))
            * ruffle
            * np.exp(1j * random.uniform(0, 7))
        )
        x, y = (np.array(place) + 0.5) * PITCH + random.uniform(-10, 10, 2)
        cv2.fillPoly(
            labels,
            [np.column_stack([outline.real + x, outline.imag + y]).round().astype(np.int32)],
            number,
        )
        cells.append({"x": round(x, 1), "y": round(y, 1), "class": kind})
    body = (labels > 0).astype(np.float32)
    noise = random.standard_normal((2, side, side), np.float32)
    phase = body * (1 + 0.9 * cv2.GaussianBlur(noise[0], (0, 0), 1.3))
    image = (
        120
        + 55 * (cv2.GaussianBlur(phase, (0, 0), 3.5) - cv2.GaussianBlur(phase, (0, 0), 0.8))
        - 8 * body
    )
    image = image * random.uniform(0.9, 1.1) + np.linspace(-8, 8, side) + 1.5 * noise[1]
    return Drawn(image.clip(0, 255).astype(np.uint8), labels, cells)


def write_image(path: Path, drawn: Drawn) -> None:
    write_bytes(path, cv2.imencode(".png", drawn.image)[1].tobytes())


def simulate(settings: SimulationSettings, dataset: Path, batch: Path) -> None:
    random, points, rows = np.random.default_rng(settings.seed), [], []
    for number in range(settings.images):
        name = f"{('test', 'validation', 'train', 'train')[number % 4]}/image{number}.png"
        write_image(dataset / name, drawn := draw_image(random))
        points += [{"image": name} | cell for cell in drawn.cells]
    write_table(dataset / "labels.csv", ["image", "x", "y", "class"], points)
    for replicate in "123":
        for condition, share in (("control", 0.2), ("treated", 0.65)):
            for site in "12":
                write_image(
                    batch / (name := f"simulated_{condition}_{replicate}_{site}.png"),
                    draw_image(random, share),
                )
                rows.append({"image": name, "condition": condition, "replicate": replicate})
    write_table(batch / "samples.csv", list(rows[0]), rows)
