"""Simulated z-stacks of Hoechst, Golgi, EB1 and the G2 marker CENP-F.

Through the cycle a nucleus grows and brightens and the Golgi spreads, while EB1 says nothing.
Cells differ enough that no one feature settles the phase.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import tifffile

from mitoflow.assays.cell_cycle.settings import SimulationSettings
from mitoflow.imaging import Array
from mitoflow.imaging.labels import disc_diameter
from mitoflow.tables import write_table

BATCH = {"input": "samples.csv", "control": "control"}
CHANNELS = ["Hoechst", "Golgi", "EB1", "CENP-F"]
PITCH, G2_FROM = 64, 0.62


@dataclass(frozen=True)
class Drawn:
    stack: Array  # uint16 (Z, C, Y, X)
    centres: Array
    phases: list[str]


def draw_field(
    random: np.random.Generator,
    g2_share: float = 0.38,
    across: int = 7,
    exposure: float | None = None,
) -> Drawn:
    side, centres, phases = across * PITCH, [], []
    light = np.zeros((len(CHANNELS), side, side), np.float32)
    for place in np.ndindex(across, across):
        centre = (np.array(place) + 0.5) * PITCH + random.uniform(-7, 7, 2)
        angle = random.uniform(0, 180)
        late = random.random() < g2_share
        age = random.uniform(G2_FROM, 1) if late else random.uniform(0, G2_FROM)
        dna = 1 + np.clip((age - 0.35) / 0.35, 0, 1)
        area = 480 * (1 + 0.6 * age) * random.lognormal(0, 0.13)
        mitotic = random.random() < 0.04
        area, dna, stretch = (200, 2, 1.8) if mitotic else (area, dna, random.uniform(1.05, 1.3))
        width = disc_diameter(area)
        nucleus = tuple(centre), (width * stretch, width / stretch), angle
        level = dna * 480 / area * random.lognormal(0, 0.07)
        if mitotic:
            light[0] += level * _metaphase_plate(random.spawn(1)[0], side, centre, angle)
        else:
            cv2.ellipse(light[0], nucleus, level, -1)
        cv2.ellipse(light[3], nucleus, (0.9 if late else 0.15) * random.lognormal(0, 0.25), -1)
        pole = centre + 0.65 * width * np.array(
            [np.sin(np.radians(angle)), -np.cos(np.radians(angle))]
        )
        for spot in pole + random.normal(0, (2 + 2.5 * age) * random.lognormal(0, 0.25), (9, 2)):
            cv2.circle(light[1], spot.round().astype(int).tolist(), 2, 1.0, -1)
        for comet in centre + random.uniform(-28, 28, (25, 2)):
            cv2.circle(
                light[2], comet.round().astype(int).tolist(), 1, random.uniform(0.6, 1.2), -1
            )
        centres.append(centre)
        phases.append("mitotic" if mitotic else "G2" if late else "G1/S")
    light[0] *= 1 + 0.5 * cv2.GaussianBlur(
        random.standard_normal((side, side), np.float32), (0, 0), 1.5
    )
    gain = 2000 * (exposure or random.uniform(0.8, 1.25, (len(CHANNELS), 1, 1)))
    planes = np.array(
        [[cv2.GaussianBlur(plane, (0, 0), blur) for plane in light] for blur in (2.0, 0.8)]
    )
    stack = 400 + gain * planes + 45 * random.standard_normal(planes.shape, np.float32)
    return Drawn(stack.astype(np.uint16), np.array(centres), phases)


def _metaphase_plate(random: np.random.Generator, side: int, centre: Array, angle: float) -> Array:
    """A (side, side) field with one row of chromosomes, which lie across it and overlap."""
    plate, turn = np.zeros((side, side), np.float32), np.exp(1j * np.radians(angle))
    for middle in random.uniform(-11, 11, 46) + 1j * random.normal(0, 2, 46):
        ends = turn * (middle + np.array([-3.5, 3.5]) * np.exp(1j * random.normal(np.pi / 2, 0.5)))
        start, stop = (
            (centre + np.column_stack([ends.real, ends.imag])).round().astype(int).tolist()
        )
        plate += cv2.line(np.zeros_like(plate), start, stop, 0.2, 2)
    return plate


def write_field(path: Path, drawn: Drawn) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    metadata = {"axes": "ZCYX", "Channel": {"Name": CHANNELS}, "UUID": "urn:uuid:0"}
    tifffile.imwrite(path, drawn.stack, ome=True, photometric="minisblack", metadata=metadata)


def simulate(settings: SimulationSettings, dataset: Path, batch: Path) -> None:
    random = np.random.default_rng(settings.seed)
    for number in range(settings.fields):
        split = ("test", "validation", "train", "train", "train")[number % 5]
        write_field(dataset / split / f"field{number}.ome.tif", draw_field(random))
    rows = []
    for replicate, exposure in zip("123", (0.8, 1.0, 1.3), strict=True):
        for condition, share in (("control", 0.3), ("arrest", 0.7)):
            write_field(
                batch / (name := f"simulated_{condition}_{replicate}.tif"),
                draw_field(random, share, exposure=exposure),
            )
            rows.append({"image": name, "condition": condition, "replicate": replicate})
    write_table(batch / "samples.csv", list(rows[0]), rows)
