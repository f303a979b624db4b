"""Whether two images show the same cells: planes and stains of one field line up."""

from typing import Literal

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.inputs.bright_objects import BrightObjects, collide, marks_a_few

Relation = Literal["apart", "stains", "alike", "identical"]
SMALLEST_SIDE = 128  # px; crops of single cells are all centred, and so all line up
LARGEST_SIDE = 768  # px of the centre that are compared
PATCH, REACH = 48, 8  # px
# By the patches that hold something, how far the match in place must lead: few can agree by chance.
LEADS = {4: 2.4, 8: 2, 30: 1.4}


def relation(first: Array, second: Array) -> Relation:
    """Of two images (Y, X). `alike` line up and look the same, as planes and time points do."""
    if first.shape != second.shape or min(first.shape) < SMALLEST_SIDE:
        return "apart"
    if np.array_equal(first, second) or _retouched(first, second):
        return "identical"
    a, b = _centre(first), _centre(second)
    blobs = band_pass(a, 2, 10), band_pass(b, 2, 10)
    if abs(_correlation(*blobs)) >= 0.08 and (
        _only_in_place(*blobs) or _patches_in_place(band_pass(a, 1.2, 3), band_pass(b, 1.2, 3))
    ):
        return "alike" if _correlation(a, b) > 0.9 else "stains"
    return "stains" if marks_a_few(_objects(first), _objects(second)) else "apart"


def other_cells(first: Array, second: Array) -> bool:
    """Beyond doubt; a stain that does not line up may merely be faint, or of the cytoplasm."""
    if first.shape != second.shape or min(first.shape) < SMALLEST_SIDE:
        return False
    return collide(_objects(first), _objects(second)) and relation(first, second) == "apart"


def _objects(pixels: Array) -> BrightObjects:
    return BrightObjects.of(_middle(pixels))


def _retouched(first: Array, second: Array) -> bool:
    """Even the noise of the bright parts is the same, which no second exposure has."""
    a, b = first[::3, ::3], second[::3, ::3]
    bright = ((a > a.mean()) | (b > b.mean())) & (a < a.max())
    return bool(bright.sum() > 100 and np.mean(a[bright] == b[bright]) > 0.8)


def _middle(pixels: Array) -> Array:
    top, left = (max(0, side - LARGEST_SIDE) // 2 for side in pixels.shape)
    return pixels[top : top + LARGEST_SIDE, left : left + LARGEST_SIDE]


def _centre(pixels: Array) -> Array:
    """Less hot pixels, which all images of one camera share, and the brightest debris."""
    crop = cv2.medianBlur(_middle(pixels).astype(np.float32), 3)
    low, high = np.quantile(crop[::2, ::2], [0.005, 0.995]).tolist()
    return cv2.GaussianBlur(np.clip(crop, low, high), (0, 0), 1)


def band_pass(pixels: Array, finest: float, coarsest: float) -> Array:
    return cv2.GaussianBlur(pixels, (0, 0), finest) - cv2.GaussianBlur(pixels, (0, 0), coarsest)


def _correlation(a: Array, b: Array) -> float:
    return float(np.corrcoef(a.flat, b.flat)[0, 1]) if a.std() and b.std() else 0.0


def _only_in_place(a: Array, b: Array) -> bool:
    """Many objects match, and at no far shift, as they would in a regular array of cells."""
    spectra = np.fft.rfft2(a) * np.fft.rfft2(b).conj()
    match = np.abs(np.fft.irfft2(spectra, a.shape))
    y, x = (np.fft.fftfreq(side, 1 / side) for side in a.shape)
    far = np.hypot(y[:, None], x) > 30
    busy = min(len(_busy_patches(a)), len(_busy_patches(b)))
    return any(busy >= n and match[0, 0] > lead * match[far].max() for n, lead in LEADS.items())


def _patches_in_place(a: Array, b: Array) -> bool:
    """Each patch that has something in both images fits best where it is."""
    in_place = []
    for y, x in _busy_patches(a) & _busy_patches(b):
        around = a[y - REACH : y + PATCH + REACH, x - REACH : x + PATCH + REACH]
        fit = cv2.matchTemplate(around, b[y : y + PATCH, x : x + PATCH], cv2.TM_CCOEFF_NORMED)
        if fit.max() > 0.5:
            in_place.append(
                fit[REACH - 1 : REACH + 2, REACH - 1 : REACH + 2].max() > fit.max() - 0.01
            )
    return len(in_place) >= 3 and bool(np.mean(in_place) > 0.8)


def _busy_patches(band: Array) -> set[tuple[int, int]]:
    ys, xs = (range(REACH, side - PATCH - REACH + 1, PATCH) for side in band.shape)
    contrast = {(y, x): band[y : y + PATCH, x : x + PATCH].std() for y in ys for x in xs}
    least = 0.3 * max(contrast.values())
    return {corner for corner, value in contrast.items() if value > least}
