"""Drawn chromatin, on which a classifier rehearses what a workspace has no crops of.

The figures need no labels, and need not be true to life: the model that is fine-tuned is only held
to the answers that it gave them before.
"""

import cv2
import numpy as np
from numpy.random import Generator

from mitoflow.assays.micronuclei.labels.patch_files import CUTOUT_SIDE
from mitoflow.imaging import Array
from mitoflow.nuclei.augment import log_uniform, smooth_noise
from mitoflow.nuclei.cutouts import CROP_DIAMETERS, above_background

DIAMETER = CUTOUT_SIDE / CROP_DIAMETERS
# The most parts, then their least and most length and width, and their spread, in diameters.
STYLES = {
    "chromosomes": (45, (0.1, 0.35), (0.06, 0.14), 0.45),
    "fragments": (12, (0.12, 0.45), (0.12, 0.4), 0.5),
    "lobes": (10, (0.35, 0.9), (0.3, 0.6), 0.6),
    "whole": (2, (0.5, 1.5), (0.4, 1.0), 0.1),
}


def draw_figure(random: Generator) -> Array:
    """A crop, (CUTOUT_SIDE, CUTOUT_SIDE), of ellipses that make up one nucleus."""
    most, lengths, widths, spread = list(STYLES.values())[random.integers(len(STYLES))]
    reach = DIAMETER * spread * random.uniform([0.5, 0.2], 1.2)
    light, overlap = np.zeros((CUTOUT_SIDE, CUTOUT_SIDE), np.float32), random.random()
    for number in range(random.integers(max(1, most // 4), most + 1)):
        angle, away = random.uniform(0, 2 * np.pi), np.sqrt(random.random()) if number else 0.2
        centre = CUTOUT_SIDE / 2 + away * reach * (np.cos(angle), np.sin(angle))
        axes = DIAMETER * random.uniform(*lengths), DIAMETER * random.uniform(*widths)
        ellipse = centre.tolist(), axes, random.uniform(0, 180)
        part = cv2.ellipse(np.zeros_like(light), ellipse, log_uniform(random, 1.4), cv2.FILLED)
        light = np.maximum(light, part) + overlap * 0.5 * np.minimum(light, part)
    grain = smooth_noise(CUTOUT_SIDE, int(CUTOUT_SIDE / random.uniform(2, 5)), random)
    light *= np.exp(random.uniform(0.03, 0.25) * grain)
    haze = random.uniform(0, 0.5) * cv2.GaussianBlur(light, (0, 0), 4)
    return above_background(cv2.GaussianBlur(light, (0, 0), random.uniform(0.6, 1.6)) + haze)
