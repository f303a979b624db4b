"""Views of labelled fields as other microscopes, stains and cells might have given them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from mitoflow.imaging import Array
from mitoflow.nuclei.patches import Patch

RIM = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


@dataclass
class View:
    pixels: Array
    nuclei: Array  # ids, as float32
    micronuclei: Array  # the share of each pixel that is micronucleus
    known: Array  # 1 where `micronuclei` can be trusted, else 0
    judged: Array | float = 1.0  # 0 where nobody looked, so that no label holds


def log_uniform(random: Generator, spread: float) -> float:
    """A factor between 1 / spread and spread."""
    return float(spread ** random.uniform(-1, 1))


def draw_view(
    patch: Patch, size: int, diameter: float, random: Generator, places: Array | None = None
) -> View:
    """A turned, mirrored, stretched window, most often on a micronucleus or a nucleus.

    With `places`, (N, 2) as (y, x), it is on one of those.
    """
    chance = random.random()
    points = patch.micronucleus_points
    if chance > 0.5 or not len(points):
        points = patch.nucleus_pixels
    if chance > 0.95 or not len(points):
        points = random.uniform(0, patch.pixels.shape, (1, 2))
    if places is not None:
        points = places
    centre = points[random.integers(len(points))][::-1]

    zoom = patch.diameter / diameter * log_uniform(random, 1.4)
    stretch = log_uniform(random, 1.15)
    angle = random.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = zoom * turn * [stretch * random.choice([-1, 1]), 1 / stretch]
    # The view reaches no farther than this, so only so much of the field need be converted.
    reach = int(size * zoom * 1.4)
    corner = np.maximum(centre - reach, 0).astype(int)
    window = np.s_[corner[1] : int(centre[1]) + reach, corner[0] : int(centre[0]) + reach]
    shift = centre - corner - linear @ (random.uniform(0.15, 0.85, 2) * size)
    matrix = np.column_stack([linear, shift])

    def warp(image: Array, method: int) -> Array:
        return cv2.warpAffine(
            image.astype(np.float32),
            matrix,
            (size, size),
            flags=method | cv2.WARP_INVERSE_MAP,
        )

    view = View(
        warp(patch.pixels[window], cv2.INTER_CUBIC if random.random() < 0.6 else cv2.INTER_LINEAR),
        warp(patch.nuclei[window], cv2.INTER_NEAREST),
        warp(patch.micronuclei[window] > 0, cv2.INTER_LINEAR),
        np.ones((size, size), np.float32),
    )
    if patch.known is not None:
        view.judged = warp(patch.known[window], cv2.INTER_NEAREST)
    if not patch.nuclei_labelled:  # what a crop's edge cuts through may look like anything
        view.known = cv2.erode(warp(np.ones_like(patch.pixels[window]), cv2.INTER_NEAREST), RIM)
    elif not patch.micronuclei_labelled:  # a speck may be a micronucleus that nobody marked
        near_nucleus = cv2.dilate((view.nuclei > 0).view(np.uint8), RIM)
        speck = np.ones((int(diameter / 2.5),) * 2, np.uint8)
        peaks = cv2.morphologyEx(cv2.blur(view.pixels, (3, 3)), cv2.MORPH_TOPHAT, speck)
        specks = (peaks > 0.12) & (near_nucleus == 0)
        view.known -= cv2.dilate(specks.view(np.uint8), RIM, iterations=2)
    return view


def smooth_noise(size: int, cells: int, random: Generator) -> Array:
    """Unit noise that changes about `cells` times across the view."""
    coarse = random.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)


def vary_chromatin(view: View, random: Generator) -> None:
    """Nucleoli and bright chromocentres inside nuclei, and stained cytoplasm around them."""
    size = len(view.pixels)
    body = (view.nuclei > 0).astype(np.float32)
    if random.random() < 0.35:
        grain = smooth_noise(size, int(size / random.uniform(2, 6)), random)
        interior = cv2.blur(body, (3, 3))
        view.pixels *= np.exp(random.uniform(0.05, 0.25) * grain * interior)
    if random.random() < 0.08:  # the chromocentres of mouse cells
        foci = np.maximum(smooth_noise(size, int(size / random.uniform(2, 3.5)), random) - 1, 0)
        view.pixels *= 1 + random.uniform(0.3, 1.2) * foci * cv2.erode(body, RIM)
    if random.random() < 0.2:
        spread = cv2.blur(cv2.blur(body, (21, 21)), (15, 15))
        cell = np.clip(spread * 8 * np.exp(0.7 * smooth_noise(size, 6, random)) - 0.5, 0, 1)
        mottle = 1 + 0.2 * smooth_noise(size, size // 5, random)
        view.pixels += random.uniform(0.02, 0.2) * cell * mottle


def paste_micronuclei(view: View, diameter: float, random: Generator) -> list[int]:
    """Draw micronuclei by the outlines of nuclei, where real ones are hardest; return those ids."""
    size = len(view.pixels)
    outside = cv2.distanceTransform((view.nuclei == 0).view(np.uint8), cv2.DIST_L2, 3)
    if not view.nuclei.any():
        return []
    parents = []
    brightness = float(np.median(view.pixels[view.nuclei > 0]))
    y, x = np.ogrid[:size, :size]
    for _ in range(random.integers(1, 3)):
        radius = diameter / 11 * log_uniform(random, 2.1)
        away = radius * random.uniform(0.35, 1.5) + (random.random() < 0.3) * random.uniform(0, 8)
        places = np.argwhere(np.abs(outside - max(away, 1)) < 0.6)
        if not len(places):
            continue
        row, column = places[random.integers(len(places))] + random.uniform(-0.5, 0.5, 2)
        squash = log_uniform(random, 1.2)
        distance = np.hypot((y - row) * squash, (x - column) / squash).astype(np.float32)
        if view.micronuclei[distance < radius + 3].any():
            continue
        disc = np.clip(radius + 0.5 - distance, 0, 1)
        glow = cv2.GaussianBlur(disc, (0, 0), random.uniform(0.02, 0.037) * diameter)
        view.pixels += glow * brightness * random.uniform(0.25, 1.1) * np.where(view.nuclei, 0.5, 1)
        view.micronuclei = np.maximum(view.micronuclei, disc)
        parents.append(int(view.nuclei.flat[np.where(view.nuclei, distance, np.inf).argmin()]))
        view.nuclei[disc > 0.5] = 0
        view.known[distance < radius + 2] = 1
    return parents


def vary_optics(pixels: Array, random: Generator) -> Array:
    """Contrast, exposure, focus, resolution, lighting, noise, hot pixels and clipping."""
    size = len(pixels)
    if random.random() < 0.5:
        pixels = np.sign(pixels) * np.abs(pixels) ** log_uniform(random, 1.35)
    pixels = pixels * log_uniform(random, 1.9) * np.exp(0.12 * smooth_noise(size, 3, random))
    optics = random.random()
    if optics < 0.2:
        pixels = cv2.GaussianBlur(pixels, (0, 0), 0.4 + 2 * random.random() ** 2)
    elif optics < 0.4:
        pixels = pixels + random.uniform(0.3, 1.2) * (
            pixels - cv2.GaussianBlur(pixels, (0, 0), 1.5)
        )
    elif optics < 0.47:
        small = int(size / random.uniform(1.3, 2.8))
        pixels = cv2.resize(pixels, (small, small), interpolation=cv2.INTER_AREA)
        pixels = cv2.resize(pixels, (size, size))
    pixels = pixels + random.uniform(0, 0.03) * smooth_noise(size, 3, random)
    if random.random() < 0.5:
        shot = random.uniform(0, 0.12) * np.sqrt(np.maximum(pixels, 0))
        read = 0.035 * log_uniform(random, 7)
        grain = smooth_noise(size, int(size / random.choice([1, 1, 1.5])), random)
        pixels = pixels + grain * (shot + read)
    if random.random() < 0.12:
        pixels[tuple(random.integers(size, size=(2, 6)))] += 1.5 * log_uniform(random, 6)
    if random.random() < 0.1:
        pixels = np.minimum(pixels, random.uniform(0.9, 2))
    return pixels.astype(np.float32)


def empty_view(size: int, random: Generator) -> View:
    """Noise alone, as strong as levelling leaves it in a field without nuclei."""
    grain = smooth_noise(size, int(size / random.choice([1, 1, 1.5, 2, 3])), random)
    pixels = random.uniform(0.1, 0.3) * grain + 0.05 * smooth_noise(size, 3, random)
    return View(pixels, np.zeros_like(pixels), np.zeros_like(pixels), np.ones_like(pixels))
