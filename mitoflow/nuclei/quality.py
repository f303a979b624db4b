"""How well a field was imaged, in measures that drugs hardly move."""

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.imaging.levels import COARSE_DIAMETER, pixel_noise
from mitoflow.imaging.mapped import every
from mitoflow.imaging.resample import resize, scaled_shape, squares
from mitoflow.nuclei.maps import WORKING_DIAMETER
from mitoflow.nuclei.measure import Columns

MOST_EDGES = 64  # nuclei whose edges are read
FINE, COARSE = 0.8, 2.2  # px of smoothing at the working scale
GRADIENT_VARIANCE = 0.37  # the smoothing that taking a gradient adds, in px²
PLAINLY_DNA, OTHER_STAIN_LIMIT = 0.1, 0.43  # the mean probability that an object is no nucleus
LEAST_EDGE = 0.05  # the drop across an outline, in the brightness of its nucleus
DARK_OBJECTS = (
    "it has dark objects on a bright background, as in transmitted light, or is far out of focus"
)
MOST_PIXELS = 20_000_000  # of a scan, that are read for its ground
DARKEST_GROUND = 0.45  # below its surroundings, in the brightness of a nucleus


def edge_blur(pixels: Array, labels: Array, centres: Array, diameter: float) -> Array:
    """The variance of the blur at the edges of some of the nuclei at (N, 2) `centres`; else NaN.

    In px² at the working scale. Smoothing flattens a sharp edge more than a blurred one, so the
    ratio of two gradients gives the blur whatever the contrast (Zhuo and Sim 2011).
    """
    blur = np.full(len(centres), np.nan)
    if not len(centres):
        return blur
    rows = np.arange(len(centres))[:: -(-len(centres) // MOST_EDGES)]
    side, zoom = round(1.7 * diameter), diameter / WORKING_DIAMETER
    crops, ids = (squares(image, centres[rows], side) for image in (pixels, labels))
    strip, square = crops.reshape(-1, side), np.ones((3, 3), np.uint8)
    nucleus = (ids == ids[:, side // 2, side // 2, None, None]) & (ids > 0)
    beside_ground = cv2.dilate((ids == 0).reshape(-1, side).view(np.uint8), square)
    edge = nucleus & (beside_ground.reshape(ids.shape) > 0)
    edge[:, : round(4 * zoom)] = edge[:, -round(4 * zoom) :] = False  # the next crop starts there

    def steepness(width: float) -> Array:
        smooth = cv2.GaussianBlur(strip, (0, 0), width * zoom)
        slopes = cv2.Scharr(smooth, cv2.CV_32F, 1, 0), cv2.Scharr(smooth, cv2.CV_32F, 0, 1)
        return (cv2.dilate(cv2.magnitude(*slopes), square).reshape(ids.shape) * edge).sum((1, 2))

    seen = edge.sum((1, 2)) > diameter
    ratio = np.maximum(steepness(FINE)[seen] / (steepness(COARSE)[seen] + 1e-9), 1.05) ** 2
    own = GRADIENT_VARIANCE / zoom**2
    blur[rows[seen]] = (COARSE**2 + own - ratio * (FINE**2 + own)) / (ratio - 1)
    return blur


def ground_grid(shape: tuple[int, ...], diameter: float) -> tuple[int, int]:
    return scaled_shape(shape, min(1, COARSE_DIAMETER / diameter))


def ground_distances(nuclei: Runs, diameter: float) -> Array:
    """How far each point of the `ground_grid` lies from a nucleus, in diameters."""
    ground = ~nuclei.shrunk(ground_grid(nuclei.shape, diameter)).covered()
    distances = cv2.distanceTransform(ground.view(np.uint8), cv2.DIST_L2, 3)
    distances /= min(diameter, COARSE_DIAMETER)
    return distances


def why_not_dna(image: Array, nuclei: Columns, distances: Array, imaged: Array) -> str:
    """Why a (Y, X) image is not one of fluorescent nuclei; empty if it is, or if it is blank.

    `distances` are its `ground_distances`, and `imaged` is False on that grid in a margin.
    """
    found = len(nuclei["area"]) >= 3
    other_stain = np.average(nuclei["other_stain"], weights=nuclei["area"]) if found else np.nan
    # The gaps between dark objects can pass for nuclei, but their outlines follow no edge.
    edgeless = found and "sharpness" in nuclei and np.median(nuclei["sharpness"]) < LEAST_EDGE
    if edgeless and _is_mostly_bright(image):
        return DARK_OBJECTS
    if other_stain < PLAINLY_DNA:
        return ""
    if other_stain > OTHER_STAIN_LIMIT:
        return "its bright regions look like cytoplasm, or the halos of transmitted light"
    ground = (distances > 0.2) & imaged
    if ground.sum() < COARSE_DIAMETER**2:
        return ""
    step = max(1, len(image) // len(distances) // 2, round((image.size / MOST_PIXELS) ** 0.5))
    coarse = cv2.blur(resize(every(image, step).astype(np.float32), distances.shape), (2, 2))
    box = (8 * COARSE_DIAMETER + 1,) * 2
    usual = cv2.blur(coarse * ground, box) / cv2.blur(ground.astype(np.float32), box).clip(1e-6)
    darkest, middle = np.quantile((coarse - usual)[ground][::3], [0.005, 0.5])
    depth = middle - darkest
    if found:
        dark = depth > DARKEST_GROUND * np.median(nuclei["intensity"])
    else:  # the noise and shading of an empty well reach neither depth
        noise = max(pixel_noise(image[:2048, :2048].astype(np.float32)), image.dtype.kind != "f")
        dark = depth > 3 * noise and depth > min(0.15 * np.median(coarse), 15 * noise)
    return DARK_OBJECTS if dark else ""


def _is_mostly_bright(image: Array) -> bool:
    sample = every(image, 4)
    return bool(np.median(sample) > sample.mean())
