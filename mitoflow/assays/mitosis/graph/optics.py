"""A crop as other stains, microscopes and habits of processing would give it."""

import cv2
import numpy as np
from numpy.random import Generator

from mitoflow.assays.mitosis import crops, wide_crops
from mitoflow.assays.mitosis.crops import SIDE
from mitoflow.imaging import Array
from mitoflow.nuclei.augment import log_uniform, smooth_noise


def vary_optics(view: Array, random: Generator, keep_detail: bool = False) -> Array:
    """Contrast, haze, clipping, resolution and noise, of a float32 (SIDE, SIDE) view.

    With `keep_detail` it is not blurred much, since its stage shows only in its texture.
    """
    if random.random() < 0.6:
        view = np.maximum(view, 0) ** log_uniform(random, 1.45)
    if random.random() < 0.35:
        view = view + random.uniform(-0.3, 0.9) * cv2.blur(cv2.blur(view, (13, 13)), (9, 9))
    if random.random() < 0.15:  # free H2B or dye, in the cytoplasm
        view = view + random.uniform(0, 0.1) * (1 + smooth_noise(SIDE, 4, random))
    if random.random() < 0.15 and not keep_detail:
        view = np.minimum(view, random.uniform(0.55, 1.1))
    optics = random.random()
    if optics < 0.25:
        view = cv2.GaussianBlur(view, (0, 0), random.uniform(0.4, 0.8 if keep_detail else 1.8))
    elif optics < 0.5:
        view = view + random.uniform(0.3, 1.5) * (view - cv2.GaussianBlur(view, (0, 0), 1.4))
    side = SIDE
    if random.random() < 0.4:
        side = int(SIDE * random.uniform(0.65 if keep_detail else 0.36, 0.95))
        view = cv2.resize(cv2.blur(view, (1 + 2 * (side < SIDE / 2),) * 2), (side, side))
    noise = 0.022 * log_uniform(random, 6) * random.standard_normal((side, side), np.float32)
    if random.random() < 0.5:  # of photons, more than of the camera
        noise *= np.sqrt(np.abs(view) + 0.15)
    view = cv2.resize((view + noise).astype(np.float32), (SIDE, SIDE))
    framing = random.random()
    if framing < 0.14:
        return _cropped(view, random, equalised=framing < 0.07)
    if framing < 0.18:  # at the edge of the field
        view[:, : int(random.uniform(0.1, 0.36) * SIDE)] = 0
    return view


def _cropped(view: Array, random: Generator, equalised: bool) -> Array:
    """Cut closely around the cell, and perhaps contrast-equalised, as galleries of crops are."""
    margin = random.integers(12, 16) if equalised else random.integers(3, 16)
    inner = view[margin:-margin, margin:-margin]
    if equalised:
        large = cv2.resize(inner, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
        large += random.uniform(0.005, 0.03) * random.standard_normal(large.shape, np.float32)
        levels = np.clip((large + 0.1) * random.uniform(25, 170), 0, 255).astype(np.uint8)
        inner = cv2.resize(crops.equalise(levels[None])[0], inner.shape, None, 0, 0, cv2.INTER_AREA)
    framed = np.zeros_like(view)
    framed[margin:-margin, margin:-margin] = wide_crops.without_background(inner)
    return framed
