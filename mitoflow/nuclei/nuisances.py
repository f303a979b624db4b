"""What drugs and poor slides add to a field: arrested and dying cells, crowding, and debris."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from mitoflow.imaging import Array
from mitoflow.imaging.warps import Warp
from mitoflow.nuclei.augment import RIM, View, log_uniform
from mitoflow.nuclei.cutouts import Cutout
from mitoflow.nuclei.phenotypes import CONDENSED


def _depth(mask: Array) -> Array:
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3)


def overlay(view: View, other: View, random: Generator) -> None:
    """Add the cells of another view. Where two nuclei overlap, a pixel goes to the deeper one."""
    ours, theirs = view.nuclei > 0, other.nuclei > 0
    if (ours & theirs).sum() > 0.3 * min(ours.sum(), theirs.sum()):
        return  # nobody could part these
    join = np.add if random.random() < 0.5 else np.maximum
    view.pixels = join(view.pixels, other.pixels * np.float32(log_uniform(random, 1.4)))
    view.nuclei = np.where(_depth(theirs) > _depth(ours), other.nuclei + 2**16, view.nuclei)
    hidden = np.maximum(view.micronuclei * theirs, other.micronuclei * ours)
    view.known *= other.known * (cv2.dilate(hidden, RIM) == 0)
    view.micronuclei = np.maximum(view.micronuclei, other.micronuclei)


def vary_expression(view: View, random: Generator) -> None:
    """One nucleus much brighter or dimmer than its neighbours, as with a fluorescent protein."""
    if random.random() > 0.2 or not view.nuclei.any():
        return
    chosen = view.nuclei == random.choice(view.nuclei[view.nuclei > 0])
    gain = random.uniform(3, 25) if random.random() < 0.25 else log_uniform(random, 3.5)
    others = ((view.nuclei > 0) & ~chosen) | (view.micronuclei > 0)
    reach = cv2.dilate(chosen.view(np.uint8), RIM, iterations=int(random.integers(1, 3))) & ~others
    view.pixels *= np.float32(gain) ** cv2.blur(reach.astype(np.float32), (3, 3))


def paste_cells(view: View, cutouts: Sequence[Cutout], diameter: float, random: Generator) -> None:
    """Each is one nucleus, whatever lobes, loose chromosomes or apoptotic bodies it has."""
    size = len(view.pixels)
    for _ in range(6):
        cutout = cutouts[int(random.integers(len(cutouts)))]
        condensed = cutout.phenotype in CONDENSED
        zoom = diameter / cutout.diameter * log_uniform(random, 1.35) * (1.1 if condensed else 1)
        x, y = random.uniform(-0.42, 0.42, 2) * size / zoom
        warp = Warp(random.uniform(0, 360), bool(random.integers(2)), zoom, (x, y))
        (mask,) = warp(cutout.mask[None], size, cv2.BORDER_CONSTANT) > 0.5
        taken = (view.nuclei > 0) | (view.micronuclei > 0)
        if (mask & taken).sum() >= 0.02 * mask.sum():
            continue
        (pixels,) = warp(cutout.pixels[None], size, cv2.BORDER_CONSTANT)
        view.pixels += pixels * log_uniform(random, 2.2) * (2 if condensed else 1)
        view.nuclei[mask] = view.nuclei.max() + 1
        # Beside a lobed or resting nucleus, a speck may be a micronucleus that nobody marked.
        specks = (pixels > 0.15) & (cv2.dilate(mask.view(np.uint8), RIM) == 0)
        view.known[mask] = 1
        if not condensed:
            view.known[cv2.dilate(specks.view(np.uint8), RIM) > 0] = 0


def add_debris(view: View, diameter: float, random: Generator) -> None:
    """Grains of precipitate far brighter than chromatin, or a cytoplasm full of faint specks."""
    size, kind = len(view.pixels), random.random()
    if kind > 0.12:
        return
    grains = np.zeros((size, size), np.float32)
    if kind < 0.05:
        places = random.integers(size, size=(2, random.integers(2, 7)))
        grains[tuple(places)] = random.uniform(2.5, 10, places.shape[1])
        width = random.uniform(0.015, 0.06) * diameter
    else:
        places = random.integers(size, size=(2, random.integers(40, 250)))
        grains[tuple(places)] = random.uniform(0.05, 0.3) * random.uniform(0.3, 1, places.shape[1])
        grains *= cv2.blur((view.nuclei > 0).astype(np.float32), (int(diameter),) * 2) > 0.02
        width = random.uniform(0.012, 0.025) * diameter
    grains *= cv2.dilate(view.micronuclei, RIM) == 0
    view.pixels += cv2.GaussianBlur(grains, (0, 0), width) * (2 * np.pi * width**2)
