"""One object for each cell, with its phenotype.

Loose chromosomes, apoptotic bodies and lobes may be found as nuclei or micronuclei of their own.
Once the phenotypes are known, they are given back to their cell.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs, disc_diameter, on_border
from mitoflow.imaging.levels import Levelled
from mitoflow.imaging.matching import near_pairs
from mitoflow.nuclei.detection import Detection, Detector
from mitoflow.nuclei.phenotypes import (
    CONDENSED,
    OTHER_STAIN,
    PHENOTYPES,
    PhenotypeClassifier,
    most_probable,
)

# Between centres, in diameters of an interphase nucleus. A rounded cell is about one across.
SAME_CELL = 0.7
LOBE_REACH = 1.0
LOBE = 0.8  # the usual lobe is smaller than a nucleus
SAME_BRIGHTNESS = 1.3
SURELY_LOBED = 0.7
HAZE, DIM = 0.2, 0.6  # this likely to be no nucleus, and this dim, an object is stained cytoplasm
FRAGMENT_GAP = 0.3  # from the disc that has a condensed cell's area
FRAGMENT_REACH = 0.8
FRAGMENT = 0.4  # an object of a smaller diameter is no cell's whole chromatin


@dataclass(frozen=True)
class CellFinder:
    """A detector whose verdicts hold each nucleus's `phenotype`, and how probably it is none."""

    detector: Detector
    classifier: PhenotypeClassifier

    def detect(self, levelled: Levelled, diameter: float) -> Detection:
        return self.name(self.detector.detect(levelled, diameter), levelled, diameter, join=True)

    def name(self, found: Detection, levelled: Levelled, diameter: float, join: bool) -> Detection:
        """Add the phenotypes. Without `join` the nuclei keep their outlines, as given ones must."""
        nuclei = _Objects.of(found.nuclei)
        answers = self.classifier.at(levelled.pixels, nuclei.centres, diameter)
        brightness, other_stain = nuclei.brightness(levelled.pixels), answers[:, -1]
        if join and (haze := (other_stain > HAZE) & (brightness < DIM)).any():
            found.nuclei[tuple(nuclei.points(haze).T)] = 0
            nuclei = _Objects.of(found.nuclei)
            answers, brightness, other_stain = answers[~haze], brightness[~haze], other_stain[~haze]
        cells, phenotypes = np.arange(len(answers)), most_probable(answers)
        if join:
            cells = _cells(nuclei, phenotypes, diameter)
            _pool_phenotypes(phenotypes, answers[:, : len(PHENOTYPES)], cells, nuclei.areas)
            clusters = list(_clusters(nuclei, phenotypes[cells], brightness, diameter))
            for rows in self._lobed(clusters, nuclei, levelled, diameter):
                cells[np.isin(cells, cells[rows])] = largest = rows[nuclei.areas[rows].argmax()]
                phenotypes[largest] = "polylobed"

        condensed = np.isin(phenotypes[cells], CONDENSED)
        specks = _Objects.of(found.micronuclei)
        # The sliver that the image's edge leaves of a nucleus looks like a plate of chromosomes.
        whole_cell = ~np.isin(nuclei.ids, on_border(found.nuclei))
        owners = _owners(specks, nuclei, condensed & whole_cell, diameter)
        owners = np.where(owners < 0, -1, np.append(cells, -1)[owners])
        for cell in {*cells[cells != np.arange(len(cells))], *owners[owners >= 0]}:
            fragments = specks.points(owners == cell)
            found.micronuclei[tuple(fragments.T)] = 0
            if join:
                points = np.concatenate([nuclei.points(cells == cell), fragments])
                _paint(found.nuclei, points, nuclei.ids[cell], bridged=condensed[cell])

        rows = np.zeros(nuclei.ids.max(initial=0) + 1, int)
        rows[nuclei.ids] = np.arange(len(nuclei.ids)) + 1
        verdicts = {
            "phenotype": np.append("", phenotypes)[rows],
            "phenotype_doubt": np.pad(_doubts(answers), (1, 0))[rows],
            OTHER_STAIN: np.pad(other_stain, (1, 0))[rows],
        }
        return replace(found, verdicts=found.verdicts | verdicts)

    def _lobed(
        self, clusters: list[Array], nuclei: "_Objects", levelled: Levelled, diameter: float
    ) -> list[Array]:
        """Those clusters that, seen as a whole, are one polylobed nucleus."""
        if not clusters:
            return []
        middles = [np.average(nuclei.centres[rows], 0, nuclei.areas[rows]) for rows in clusters]
        answers = self.classifier.at(levelled.pixels, np.array(middles), diameter)
        return list(compress(clusters, answers[:, PHENOTYPES.index("polylobed")] > SURELY_LOBED))


@dataclass(frozen=True)
class _Objects:
    runs: Runs
    rows: Array  # for each run, its object
    ids: Array
    areas: Array
    centres: Array  # (N, 2): x, y

    @classmethod
    def of(cls, labels: Array) -> "_Objects":
        runs = Runs.of(labels)
        ids = np.flatnonzero(areas := runs.areas())
        return cls(runs, np.cumsum(areas > 0)[runs.ids] - 1, ids, areas[ids], runs.centres())

    def brightness(self, pixels: Array) -> Array:
        """The mean of each object, read at the middle of each of its runs."""
        runs = self.runs
        middles = pixels[runs.rows, runs.starts + runs.lengths // 2]
        return np.bincount(self.rows, middles * runs.lengths) / self.areas

    def points(self, chosen: Array) -> Array:
        """(y, x) of each pixel of the chosen objects."""
        where = self.runs[np.flatnonzero(chosen[self.rows])].indices()
        return np.column_stack(np.divmod(where, self.runs.shape[1]))


def _doubts(answers: Array) -> Array:
    """The probability that a nucleus has another phenotype than the likeliest."""
    phenotypes = answers[:, : len(PHENOTYPES)]
    return 1 - phenotypes.max(1) / phenotypes.sum(1)


def _cells(nuclei: _Objects, phenotypes: Array, diameter: float) -> Array:
    """For each object, the row of the largest part of its cell."""
    cells, sizes = np.arange(len(phenotypes)), disc_diameter(nuclei.areas) / diameter
    pairs, distances = near_pairs(nuclei.centres, nuclei.centres, 1.5 * diameter)
    distances /= diameter
    (main, part), condensed = pairs.T, np.isin(phenotypes, CONDENSED)
    gaps, lobed = distances - (sizes[main] + sizes[part]) / 2, phenotypes == "polylobed"
    same = condensed[main] & condensed[part] & (distances < SAME_CELL)
    same |= condensed[main] & (sizes[part] < FRAGMENT) & (gaps < FRAGMENT_GAP)
    same |= lobed[main] & lobed[part] & (distances < LOBE_REACH) & (gaps < 0)
    rank = sizes.argsort(kind="stable").argsort()
    same &= rank[main] > rank[part]
    # Largest first and never through a part, so that a crowd of arrested cells stays apart.
    for larger, smaller in pairs[same][np.argsort(-rank[main[same]], kind="stable")]:
        if cells[larger] == larger and cells[smaller] == smaller:
            cells[smaller] = larger
    return cells


def _pool_phenotypes(phenotypes: Array, probabilities: Array, cells: Array, areas: Array) -> None:
    """Give a cell of several parts the phenotype of them all. A condensed one stays condensed."""
    for cell in np.flatnonzero(np.bincount(cells) > 1):
        pooled = np.average(probabilities[cells == cell], 0, areas[cells == cell])
        if phenotypes[cell] in CONDENSED:
            pooled *= np.isin(PHENOTYPES, CONDENSED)
        phenotypes[cell] = PHENOTYPES[pooled.argmax()]


def _clusters(
    nuclei: _Objects, phenotypes: Array, brightness: Array, diameter: float
) -> Iterator[Array]:
    """The rows of objects that might be one cell's lobes: small, touching and equally bright."""
    sizes = disc_diameter(nuclei.areas) / diameter
    pairs, distances = near_pairs(nuclei.centres, nuclei.centres, 1.2 * diameter)
    first, second = pairs.T
    linked = (first < second) & (distances / diameter < 1.05 * (sizes[first] + sizes[second]) / 2)
    linked &= np.abs(np.diff(np.log(brightness.clip(1e-6))[pairs])[:, 0]) < np.log(SAME_BRIGHTNESS)
    linked &= ~np.isin(phenotypes[pairs], CONDENSED).any(1)
    groups = np.arange(len(sizes))
    for row, other in pairs[linked]:
        groups[groups == groups[other]] = groups[row]
    for group in np.flatnonzero(np.bincount(groups, minlength=1) > 1):
        rows = np.flatnonzero(groups == group)
        compact = np.ptp(nuclei.centres[rows], axis=0).max() < 1.5 * diameter
        several = len(rows) > 2 or "polylobed" in phenotypes[rows]
        if compact and several and np.median(sizes[rows]) < LOBE:
            yield rows


def _owners(specks: _Objects, nuclei: _Objects, condensed: Array, diameter: float) -> Array:
    """For each speck, the row of the condensed object that it is a fragment of, or -1."""
    rows = np.flatnonzero(condensed)
    pairs, distances = near_pairs(specks.centres, nuclei.centres[rows], 2 * diameter)
    speck, nucleus = pairs[:, 0], rows[pairs[:, 1]]
    reach = disc_diameter(nuclei.areas[nucleus]) / 2 + FRAGMENT_GAP * diameter
    within = distances < np.maximum(reach, FRAGMENT_REACH * diameter)
    nearest_last = np.flatnonzero(within)[np.argsort(-distances[within])]
    owners = np.full(len(specks.ids), -1)
    owners[speck[nearest_last]] = nucleus[nearest_last]
    return owners


def _paint(labels: Array, points: Array, number: int, bridged: bool) -> None:
    """Give the (y, x) points one id; if `bridged`, also the free ground between them."""
    if bridged:
        (top, left), (bottom, right) = points.min(0), points.max(0) + 1
        window = labels[top:bottom, left:right]
        hull = cv2.convexHull((points - (top, left))[:, ::-1].astype(np.int32))
        inside = cv2.fillConvexPoly(np.zeros(window.shape, np.uint8), hull, 1)
        window[(inside > 0) & (window == 0)] = number
    labels[tuple(points.T)] = number
