"""The outline of each colour layer of many nuclei, made round and sampled at equal steps.

Tracing them one by one would spend its time in Python, so the nuclei are enlarged into one strip.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from mitoflow.imaging import Array

SAMPLES = 100
ANALYSED_DIAMETER = 64  # px; small nuclei are enlarged so that the pixel grid leaves no peaks
LEAST_AREA = 0.4  # of the nucleus; a smaller layer outlines only its texture


@dataclass(frozen=True)
class Contours:
    """Row i is the outline of nucleus `nuclei[i]` at threshold `levels[i]`; both are indices."""

    nuclei: Array
    levels: Array
    points: Array  # (N, SAMPLES): x + iy in the nucleus's window, before it was enlarged
    radii: Array  # (N, SAMPLES), once the outline has been made round


def trace(
    values: Array, labels: Array, ids: Array, windows: Array, diameters: Array, thresholds: Array
) -> Contours:
    """`windows` are (top, left, bottom, right) around the nuclei `ids` of the (Y, X) `labels`.

    An outline is left out where it runs into another nucleus or out of its window.
    """
    spans = windows[:, 2:] - windows[:, :2]
    sizes = np.rint(spans * (ANALYSED_DIAMETER / diameters)[:, None]).astype(int)
    tops = np.append(0, np.cumsum(sizes[:, 0] + 1))
    strip = np.zeros((tops[-1], sizes[:, 1].max()), np.float32)
    for row, (height, width), (top, left, bottom, right) in zip(
        tops.tolist(), sizes.tolist(), windows.tolist(), strict=False
    ):
        method = cv2.INTER_CUBIC if height > bottom - top else cv2.INTER_AREA
        strip[row : row + height, :width] = cv2.resize(
            values[top:bottom, left:right], (width, height), interpolation=method
        )

    chains, counts = [np.empty((0, 1, 2), np.int32)], []
    for threshold in thresholds.tolist():
        inside = (strip > threshold).view(np.uint8)
        found, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        chains += found
        counts.append(len(found))
    lengths = np.fromiter(map(len, chains[1:]), int)
    x, y = np.concatenate(chains)[:, 0].T
    levels = np.repeat(np.arange(len(thresholds)), counts)
    nuclei = np.searchsorted(tops, y[np.cumsum(lengths) - 1], "right") - 1
    polygons = _Polygons(x, y - np.repeat(tops[nuclei], lengths), lengths)

    areas = np.abs(polygons.sums(polygons.cross)) / 2
    large = np.flatnonzero(areas >= LEAST_AREA * np.pi * ANALYSED_DIAMETER**2 / 4)
    large = large[np.argsort(-areas[large], kind="stable")]
    _, largest = np.unique((nuclei * len(thresholds) + levels)[large], return_index=True)
    chosen = large[largest]
    polygons, nuclei, levels = polygons[chosen], nuclei[chosen], levels[chosen]

    def each_corner(by_nucleus: Array) -> Array:
        return np.repeat(by_nucleus[nuclei], polygons.lengths)

    shrink, blocked = spans / sizes, np.zeros(len(polygons.x), bool)
    places = []
    for axis, corners in enumerate((polygons.y, polygons.x)):
        blocked |= (corners == 0) | (corners == each_corner(sizes[:, axis] - 1))
        places.append((corners * each_corner(shrink[:, axis])).astype(int))
        places[axis] += each_corner(windows[:, axis])
    under = labels[tuple(places)]
    blocked |= (under > 0) & (under != each_corner(ids))
    free = np.flatnonzero(~np.logical_or.reduceat(blocked, polygons.starts))
    x, y, radii = polygons[free].sampled()
    nuclei, levels = nuclei[free], levels[free]
    points = (x + 0.5) * shrink[nuclei, 1:] - 0.5 + 1j * ((y + 0.5) * shrink[nuclei, :1] - 0.5)
    return Contours(nuclei, levels, points, radii)


class _Polygons:
    """Their corners, one polygon after another."""

    def __init__(self, x: Array, y: Array, lengths: Array) -> None:
        self.x, self.y, self.lengths = x.astype(float), y.astype(float), lengths
        self.starts = np.cumsum(lengths) - lengths
        following = np.arange(1, len(x) + 1)
        following[self.starts + lengths - 1] = self.starts
        self.next_x, self.next_y = self.x[following], self.y[following]
        self.cross = self.x * self.next_y - self.next_x * self.y

    def __getitem__(self, rows: Array) -> "_Polygons":
        lengths = self.lengths[rows]
        shifts = self.starts[rows] - (np.cumsum(lengths) - lengths)
        corners = np.repeat(shifts, lengths) + np.arange(lengths.sum())
        return _Polygons(self.x[corners], self.y[corners], lengths)

    def sums(self, by_corner: Array) -> Array:
        return np.add.reduceat(by_corner, self.starts)

    def sampled(self) -> tuple[Array, Array, Array]:
        """x, y and the radius, each (N, SAMPLES), at equal steps along the rounded outline."""
        x, y, next_x, next_y, cross = self.x, self.y, self.next_x, self.next_y, self.cross
        weights, across, down = 3 * self.sums(cross), x + next_x, y + next_y
        centre_x, centre_y = self.sums(across * cross) / weights, self.sums(down * cross) / weights
        xx = self.sums((across**2 - x * next_x) * cross) / (2 * weights) - centre_x**2
        yy = self.sums((down**2 - y * next_y) * cross) / (2 * weights) - centre_y**2
        xy = self.sums((across * down + x * y + next_x * next_y) * cross) / (4 * weights)
        xy -= centre_x * centre_y
        root = np.sqrt(xx * yy - xy**2)
        rounding = np.stack([yy + root, xy, xx + root]) / root  # the covariance's inverse root

        def length(dx: Array, dy: Array, matrix: Array) -> Array:
            a, b, c = matrix
            return np.sqrt((a * dx - b * dy) ** 2 + (c * dy - b * dx) ** 2)

        step_x, step_y = next_x - x, next_y - y
        steps = length(step_x, step_y, np.repeat(rounding, self.lengths, 1))
        along = np.cumsum(steps) - steps
        wanted = along[self.starts, None] + self.sums(steps)[:, None] * np.arange(SAMPLES) / SAMPLES
        edges = np.searchsorted(along, wanted, "right") - 1
        part = (wanted - along[edges]) / steps[edges]
        x, y = x[edges] + part * step_x[edges], y[edges] + part * step_y[edges]
        return x, y, length(x - centre_x[:, None], y - centre_y[:, None], rounding[..., None])
