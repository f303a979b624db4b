"""One nucleus size for all the fields of an acquisition."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice

import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs, disc_diameter
from mitoflow.imaging.levels import level
from mitoflow.imaging.scale import nucleus_diameters, richest_window, typical_diameter
from mitoflow.nuclei.detection import Detector
from mitoflow.nuclei.phenotypes import CONDENSED
from mitoflow.nuclei.scans import LARGEST_SIDE

FEWEST_FIELDS = 5
ENOUGH_NUCLEI = 60
WINDOW_DIAMETERS = 18
CLOSE = 1.3  # nuclei that are farther from the guess than this are found again at their own size
LARGEST_NUCLEUS, SMALL_NUCLEUS = 220, 15.0  # px across
UNEVEN = 1.6  # times the median diameter; true nuclei of one field are more alike
ARRESTED = 0.3  # with more of its cells condensed, a field is seen again at a larger scale
CONDENSED_SIZE = 0.62  # of a mitotic or dying cell's chromatin, in interphase diameters


def find_diameter(
    images: Iterable[Array], detector: Detector, share: float = 0.5, threads: int = 1
) -> float | None:
    """The median diameter in the first few images that hold nuclei; None if none does.

    `share` takes another quantile of each image in place of its median.
    """
    windows = (np.array(richest_window(image, LARGEST_SIDE)) for image in images)
    measured = partial(_diameters, detector=detector)
    with ThreadPoolExecutor(threads) as pool:
        first = list(pool.map(measured, islice(windows, FEWEST_FIELDS)))
    by_field = []
    for diameters in filter(len, chain(first, map(measured, windows))):
        by_field.append(diameters)
        if len(by_field) >= FEWEST_FIELDS and sum(map(len, by_field)) >= ENOUGH_NUCLEI:
            break
    if not by_field:
        return None
    # Each field has about one vote, but one with a speck or two does not outvote a full one.
    sizes, votes = (
        [np.quantile(one, share) for one in by_field],
        [min(len(one), 10) for one in by_field],
    )
    return round(float(np.quantile(sizes, 0.5, weights=votes, method="inverted_cdf")), 1)


def _diameters(image: Array, detector: Detector) -> Array:
    """A rough size from the pixels alone lets the detector find nuclei, which are then measured."""
    rough = nucleus_diameters(image)
    if not rough.size:
        return rough
    guess = typical_diameter(rough)
    window = richest_window(image, round(WINDOW_DIAMETERS * guess))
    diameters = _interphase_diameters(window, detector, guess)
    if diameters.size and not 1 / CLOSE < (measured := np.median(diameters)) / guess < CLOSE:
        diameters = _interphase_diameters(window, detector, float(measured))
    if max(guess, diameters.max(initial=0)) > LARGEST_NUCLEUS:
        # More likely a colony or a tissue, taken for one nucleus.
        packed = _interphase_diameters(richest_window(image, 600), detector, SMALL_NUCLEUS)
        unlikely = len(diameters) < 6 or diameters.max() > UNEVEN * np.median(diameters)
        if unlikely and len(packed) >= max(ENOUGH_NUCLEI, 10 * len(diameters)):
            return packed
    return diameters


def _interphase_diameters(
    image: Array, detector: Detector, guess: float, again: bool = True
) -> Array:
    """Where the detector knows phenotypes, an arrest does not shrink the estimate."""
    found = detector.detect(level(image, guess), guess)
    ids = np.flatnonzero(areas := Runs.of(found.nuclei).areas())
    diameters = disc_diameter(areas[ids])
    if "phenotype" not in found.verdicts:
        return diameters
    phenotypes = found.verdicts["phenotype"][ids]
    condensed = np.isin(phenotypes, CONDENSED)
    if again and condensed.sum() > ARRESTED * len(ids):
        # Enlarged too much, a tight ball of chromosomes passes for a nucleus.
        # It also falls into parts, which the median by area passes over.
        sizes = diameters[condensed]
        usual = np.quantile(sizes, 0.5, weights=sizes**2, method="inverted_cdf")
        larger = float(usual) / CONDENSED_SIZE
        if larger > 1.15 * guess:
            return _interphase_diameters(image, detector, larger, again=False)
    if np.sum(phenotypes == "interphase") >= max(3, 0.2 * len(ids)):
        return diameters[phenotypes == "interphase"]
    return diameters / np.where(condensed, CONDENSED_SIZE, 1)
