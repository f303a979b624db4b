"""Outlined images as the square patches that the outliner learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mitoflow.assays.morphology.outliner.cultures import UNKNOWN, draw_culture
from mitoflow.assays.morphology.outliner.flows import flows_of
from mitoflow.assays.morphology.outliner.scale import DIAMETER, levelled
from mitoflow.assays.morphology.outliner.settings import PatchSettings
from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs, disc_diameter, median_diameter, on_border
from mitoflow.imaging.resample import resize_labels, square
from mitoflow.storage import StoredArrays

SIDE = 320
PLANES = ("image", "body", "flow_x", "flow_y", "log_size", "known")
HALO = 5  # px around a cell that go with it when it is pasted

FAR_DIAMETERS = (16, 64)  # the network must tell the size of cells that are far from its own
Field = tuple[Array, Array]  # an image, and the label image of its cells


@dataclass(frozen=True)
class Patches(StoredArrays):
    planes: Array  # float16 (N, 6, SIDE, SIDE)
    weights: Array  # how often each is drawn
    changed: Array  # the probability that it is shown as other optics would

    @classmethod
    def of(cls, planes: Array, weight: float, changed: float) -> "Patches":
        count = len(planes)
        return cls(planes, np.full(count, weight / max(1, count)), np.full(count, changed))

    @classmethod
    def joined(cls, parts: "Sequence[Patches]") -> "Patches":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))


def of_field(field: Field, weight: float, crowded: int) -> Patches:
    far = np.concatenate([field_patches(*field, diameter) for diameter in FAR_DIAMETERS])
    pasted = crowded_patches(np.random.default_rng(np.count_nonzero(field[1])), *field, crowded)
    return Patches.joined(
        [
            Patches.of(field_patches(*field), 0.56 * weight, 0.35),
            Patches.of(far, 0.08 * weight, 0.35),
            Patches.of(pasted, 0.36 * weight, 0.5),
        ]
    )


def simulated(seeds: range, weight: float) -> Patches:
    planes = [simulated_patch(np.random.default_rng([0, seed])) for seed in seeds]
    return Patches.of(np.array(planes), weight, 0.05)


def training_patches(fields: Sequence[Field], settings: PatchSettings) -> Patches:
    real = [of_field(field, 0.64 / len(fields), settings.crowded) for field in fields]
    return Patches.joined([*real, simulated(range(settings.simulated), 0.36)])


def held_out_cultures(count: int, seed: int) -> list[Field]:
    """Simulated fields that no patch was cut from."""
    randoms = (np.random.default_rng([1 + seed, number]) for number in range(count))
    return [draw_culture(random, SIDE, DIAMETER) for random in randoms]


def planes_of(image: Array, cells: Array) -> Array:
    """Of a levelled (Y, X) image and its labels: `PLANES`, as float16 (6, Y, X)."""
    known, cells = cells != UNKNOWN, cells.clip(0)
    sizes = np.log(disc_diameter(np.bincount(cells.ravel()).clip(1)) / DIAMETER)
    sizes[0] = 0
    return np.stack([image, cells > 0, *flows_of(cells), sizes[cells], known], dtype=np.float16)


def at_size(image: Array, cells: Array, diameter: float = DIAMETER) -> tuple[Array, Array]:
    """Levelled, and scaled so that the median cell is `diameter` px across."""
    small = levelled(image, diameter / (median_diameter(cells) or diameter))
    return small, resize_labels(cells.astype(np.int32), small.shape)


def _corners(length: int) -> list[int]:
    if (spare := length - SIDE) <= 0:
        return [spare // 2]
    return np.linspace(0, spare, 1 + -(-spare // (SIDE // 2))).astype(int).tolist()


def field_patches(image: Array, cells: Array, diameter: float = DIAMETER) -> Array:
    """(N, 6, SIDE, SIDE), overlapping by half or more."""
    planes = planes_of(*at_size(image, cells, diameter))
    corners = [(y, x) for y in _corners(planes.shape[1]) for x in _corners(planes.shape[2])]
    patches = [[square(plane, corner, SIDE) for plane in planes] for corner in corners]
    return np.array(patches, np.float16)


def simulated_patch(random: np.random.Generator) -> Array:
    """One in five is far from the usual size, so that the network can tell the size of any."""
    diameter = DIAMETER * (2.8 if random.random() < 0.2 else 1.25) ** random.uniform(-0.8, 1)
    image, cells = draw_culture(random, SIDE, diameter)
    return planes_of(levelled(image, 1), cells)


def crowded_patches(random: np.random.Generator, image: Array, cells: Array, count: int) -> Array:
    """(count, 6, SIDE, SIDE): parts of a field, with more of its cells pasted against the others.

    Phase contrast is nearly additive, so each cell is added with its halo.
    """
    image, cells = at_size(image, cells)
    cutouts, patches = _cutouts(image, cells), []
    for _ in range(count):
        corner = random.integers(np.maximum(1, np.array(image.shape) - SIDE))
        pixels = square(image, corner, SIDE)
        labels = square(cells, corner, SIDE, UNKNOWN).astype(np.int32)
        for attempt in range(random.integers(30, 250) if cutouts else 0):
            cutout = _turned(random, cutouts[random.integers(len(cutouts))])
            top, left = random.integers(SIDE - cutout.shape[0] + 1, size=2)
            box = np.s_[top : top + cutout.shape[0], left : left + cutout.shape[0]]
            inside, taken = cutout[..., 1] > 0.5, labels[box] != 0
            if (inside & taken).sum() < 0.12 * inside.sum():
                pixels[box] *= 1 - 0.6 * cutout[..., 1] * ~taken
                pixels[box] += cutout[..., 0] * (1 - 0.5 * taken)
                labels[box][inside & ~taken] = cells.max() + 1 + attempt
        patches.append(planes_of(pixels, labels))
    return np.array(patches, np.float16).reshape(count, len(PLANES), SIDE, SIDE)


def _cutouts(image: Array, cells: Array) -> list[Array]:
    """Of each whole cell, a square (side, side, 2) that it can turn in: its image and its mask."""
    runs, cut, cutouts = Runs.of(cells), set(on_border(cells)), []
    for number, (top, left, bottom, right) in zip(np.unique(runs.ids), runs.boxes(), strict=True):
        side = int(np.hypot(bottom - top, right - left)) + 4 * HALO
        if number in cut or side > SIDE * 0.6:
            continue
        corner = (top + bottom - side) // 2, (left + right - side) // 2
        around = square(cells, corner, side)
        away = cv2.distanceTransform((around != number).view(np.uint8), cv2.DIST_L2, 3)
        kept = (1.5 - away / HALO).clip(0, 1) * np.isin(around, (0, number))
        pixels = square(image, corner, side) * cv2.GaussianBlur(kept, (0, 0), 0.7)
        cutouts.append(np.dstack([pixels, around == number]).astype(np.float32))
    return cutouts


def _turned(random: np.random.Generator, cutout: Array) -> Array:
    side = len(cutout)
    turn = cv2.getRotationMatrix2D(
        (side / 2,) * 2, random.uniform(0, 360), random.uniform(0.8, 1.1)
    )
    return cv2.warpAffine(cutout, turn, (side, side))
