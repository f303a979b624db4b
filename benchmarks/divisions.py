"""`predict divisions` on short and long movies, beside the paper's pipeline written plainly."""

import os
import time
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes
from skimage import color, filters, io, measure, morphology, transform
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

import mitoflow
from benchmarks.timing import predict, row
from mitoflow.datasets.catalogue import CATALOGUE, fetch
from mitoflow.imaging.stacks import write_stack

PLAIN_FRAMES = 20


def plain_pipeline(paths: list[Path]) -> float:
    """Seconds for the paper's steps in scikit-image and scikit-learn, with LeNet left out."""
    start, grid = time.perf_counter(), np.indices((32, 32)).reshape(2, -1).T
    for path in paths:
        luma, blue, _ = np.moveaxis(color.rgb2ycbcr(io.imread(path)), -1, 0)
        luma *= 94 / np.median(luma)  # gives about as many candidates as `lenet` has
        border = np.clip(luma - blue, 0, None)
        middle = border[border > 0].mean()
        enhanced = 1 / (1 + np.exp(-(border - middle) / (0.5 * middle)))
        mask = filters.median(enhanced > filters.threshold_otsu(enhanced), np.ones((3, 3)))
        mask = binary_fill_holes(morphology.opening(mask, morphology.disk(3)))
        padded = np.pad(luma, 16, "edge")
        for region in measure.regionprops(measure.label(mask)):
            y, x = map(round, region.centroid)
            pixels = np.column_stack([grid, padded[y : y + 32, x : x + 32].ravel()])
            clusters = KMeans(4, random_state=0).fit(pixels)
            brightest = clusters.labels_ == clusters.cluster_centers_[:, 2].argmax()
            transform.resize(brightest.reshape(32, 32).astype(float), (28, 28))
    return time.perf_counter() - start


def run(work: Path, peer: str | None) -> None:
    fetch(CATALOGUE["cetres"], work / "cetres")
    sources = sorted((work / "cetres/data/cetres.b").iterdir())
    with threadpool_limits(1):  # k-means of 1,024 points is slower on several threads
        plain = PLAIN_FRAMES / (seconds := plain_pipeline(sources[-PLAIN_FRAMES:]))
    row(
        f"{PLAIN_FRAMES} frames, the paper's steps, plainly", seconds, None, f"{plain:.1f} frames/s"
    )

    def rate(frames: int, seconds: float) -> str:
        return f"{frames / seconds:.0f} frames/s, {frames / seconds / plain:.1f} times that"

    for length in (80, 800):
        (folder := work / f"frames{length}").mkdir()
        for number in range(length):
            os.link(sources[number % len(sources)], folder / f"{number}.png")
        seconds, memory = predict("divisions", folder)
        row(f"{length} frames, a folder of PNGs", seconds, memory, rate(length, seconds))
    frames = np.stack([cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sources])
    write_stack(work / "stack.tif", (frames[n % len(frames)] for n in range(800)), 800)
    seconds, memory = predict("divisions", work / "stack.tif", "--wound")
    row("800 frames, a TIFF stack, `--wound`", seconds, memory, rate(800, seconds))
    start = time.perf_counter()
    mitoflow.predict("divisions", frames)
    seconds = time.perf_counter() - start
    row("80 frames, an array, `mitoflow.predict`", seconds, None, rate(80, seconds))
