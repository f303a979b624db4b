"""Augmented examples from footage: a sequence for the judge, and a field for the finder."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from mitoflow.assays.divisions.contrast import GREY, WORKING_DIAMETER
from mitoflow.assays.divisions.sequence.detector import SIDE, STRIDE
from mitoflow.assays.divisions.sequence.footage import Footage, wrong_scale
from mitoflow.assays.divisions.synthetic.movies import Mark
from mitoflow.assays.divisions.windows import AFTER, BEFORE
from mitoflow.imaging import Array

FIELD = 96  # px, before halving
TIMES = np.arange(-BEFORE, AFTER + 1)
GRID = np.indices((FIELD // STRIDE,) * 2)[::-1] * STRIDE  # x, y of the finder's answers
ON_THE_CELL, NEAR_THE_CELL = 6, 14  # px
# How often each kind of place is drawn. `beside` is near a division in space or time.
KINDS = {
    "division": 0.36,
    "rounded": 0.12,
    "look-alike": 0.14,
    "wrong scale": 0.12,
    "spread": 0.2,
    "beside": 0.07,
    "anywhere": 0.07,
    "mistaken": 0.2,
}
NO_DIVISION, SLOWED, CUT_SHORT, DARK_FRAME = 0.2, 0.25, 0.1, 0.03


class Shot(NamedTuple):
    movie: Footage
    frame: int
    place: Array  # x, y
    turn: Array
    tone: Array


class Sampler:
    def __init__(self, footage: list[Footage]) -> None:
        self.footage, random = footage, np.random.default_rng(0)
        found = [_places(movie, random) for movie in footage]
        places = {
            kind: np.vstack([np.insert(f[kind], 0, n, axis=1) for n, f in enumerate(found)])
            for kind in KINDS
        }
        self.places = {kind: rows for kind, rows in places.items() if len(rows)}
        weights = np.cumsum([KINDS[kind] for kind in self.places])
        self.kinds, self.weights = list(self.places), weights[:-1] / weights[-1]

    def sample(self, random: np.random.Generator) -> tuple[Array, Array, Array, bool]:
        """The field, its targets, the sequence, and whether that is a division."""
        kind = self.kinds[np.searchsorted(self.weights, random.random())]
        number, frame, x, y = self.places[kind][random.integers(len(self.places[kind]))]
        movie = self.footage[int(number)]
        turn = _turn(random, 1.12 if movie.simulated else 1.35)
        if rescaled := kind == "wrong scale" and not movie.simulated:
            turn /= wrong_scale(random)
        shot = Shot(movie, int(frame), np.array([x, y]), turn, _tone(random))
        field, targets = _field(shot, random)
        if rescaled:
            targets[:4], targets[4] = 0, 1
        return field, targets, *_sequence(shot, kind == "division", random)


def _places(movie: Footage, random: np.random.Generator) -> dict[str, Array]:
    """By kind, (N, 3): frame, x, y. All but the divisions are certain to be none."""
    extent, divisions = movie.extent, movie.marked(Mark.DIVISION)[:, :3]
    possible = movie.marked(Mark.DIVISION, Mark.UNSURE)
    beside = np.repeat(divisions, 8, axis=0)
    beside += np.rint(random.normal(0, [2 * movie.step, 14, 14], beside.shape))
    ends = np.array([len(movie.frames), *extent.shape[::-1]])
    others = {
        "rounded": movie.marked(Mark.ROUNDED),
        "look-alike": movie.marked(Mark.LOOK_ALIKE),
        "spread": movie.marked(Mark.SPREAD),
        "wrong scale": movie.marked(Mark.WRONG_SCALE),
        "mistaken": movie.marked(Mark.MISTAKEN),
        "beside": beside,
        "anywhere": random.integers(ends, size=(ends.prod() // 4000 + 1, 3)),
    }
    # A person marks a frame or two early or late, and little near the border and the ends.
    doubt = (1, 16) if movie.simulated else (2, 20)
    places = {"division": divisions[divisions[:, 0] < len(movie.frames) - 2 * movie.step]}
    for kind, points in others.items():
        certain = ((points[:, :3] >= 0) & (points[:, :3] < ends)).all(1)
        certain &= points[:, 0] < len(movie.frames) - 2 if movie.simulated else extent.holds(points)
        certain[extent.near(points, possible, *doubt)[:, 0]] = False
        places[kind] = points[certain, :3].astype(float)
    if not movie.simulated:  # its own cells, to be shown far too large or small
        places["wrong scale"] = np.vstack([divisions, places["spread"][::20]])
    return places


def _tone(random: np.random.Generator) -> Array:
    """A table from grey to grey: another gain, other highlights, and seldom a negative."""
    gain, bend, flip = random.random(3)
    levels = (np.arange(256) - GREY) * 1.5 ** (2 * gain - 1) * (-1 if flip < 0.05 else 1)
    levels = np.where(levels > 0, levels * (1 + np.abs(levels) / 24) ** (0.6 * bend - 0.45), levels)
    return (GREY + levels).clip(0, 255).astype(np.uint8)


def _turn(random: np.random.Generator, zoom: float) -> Array:
    """(2, 2), from a view's px to the frame's."""
    angle, size, stretch, mirror = random.random(4)
    cos, sin = np.cos(2 * np.pi * angle), np.sin(2 * np.pi * angle)
    oval = 1.06 ** (2 * stretch - 1)
    scales = zoom ** (2 * size - 1) * np.array([oval if mirror < 0.5 else -oval, 1 / oval])
    return np.array([[cos, -sin], [sin, cos]]) * scales


def _view(frame: Array, centre: Array, turn: Array, side: int) -> Array:
    matrix = np.empty((2, 3))
    matrix[:, :2], matrix[:, 2] = turn, centre - turn.sum(1) * (side - 1) / 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(frame, matrix, (side, side), None, flags, cv2.BORDER_CONSTANT, (GREY,))


@cache
def _noise() -> Array:
    return np.random.default_rng(0).standard_normal(1 << 20, np.float32)


def _recorded(grey: Array, tone: Array, random: np.random.Generator) -> Array:
    """(Y, X) with another tone and more noise, which also hides that a frame was repeated."""
    start = random.integers(len(_noise()) - grey.size)
    noise = _noise()[start : start + grey.size].reshape(grey.shape)
    strength = 0.4 + 4 * random.random() ** 2
    return cv2.addWeighted(cv2.LUT(grey, tone), 1, noise, strength, 0, dtype=cv2.CV_8U)


def _sequence(shot: Shot, divides: bool, random: np.random.Generator) -> tuple[Array, bool]:
    movie, frame, place, turn, tone = shot
    times, invented = TIMES, divides and not movie.simulated and random.random() < NO_DIVISION
    if invented:
        divides, times = False, _without_dividing(random)
    elif not movie.simulated and random.random() < SLOWED:
        times = np.rint(TIMES * np.where(TIMES < 0, *random.uniform([0.2, 0.5], 1))).astype(int)
    numbers = frame + movie.step * times
    shown = (numbers >= 0) & (numbers < len(movie.frames))
    if random.random() < CUT_SHORT:
        shown[BEFORE + random.integers(4 if invented else 2, AFTER + 1) :] = False
    if random.random() < CUT_SHORT:
        shown[: random.integers(1, BEFORE + 1)] = False
    if random.random() < DARK_FRAME:
        shown[(BEFORE + random.integers(1, len(TIMES))) % len(TIMES)] = False

    tremor = random.normal(0, 1.5 * random.random() ** 2, (len(TIMES), 2))
    centres = place + random.uniform(-3, 3, 2) - movie.offsets[frame] + tremor
    views = np.full((len(TIMES), SIDE, SIDE), GREY, np.uint8)
    for time in np.flatnonzero(shown):
        centre = centres[time] + movie.offsets[numbers[time]]
        views[time] = _view(movie.frames[numbers[time]], centre, turn, SIDE)
    views = _recorded(views.reshape(-1, SIDE), tone, random).reshape(views.shape)
    views[~shown] = GREY
    return views, divides


def _without_dividing(random: np.random.Generator) -> Array:
    """A division's early frames, retimed: the cell rounds up and stays so, or spreads again."""
    if random.random() < 0.6:
        return (TIMES - random.integers(-BEFORE, AFTER - 1)).clip(-BEFORE, 0)
    return np.where(TIMES > 0, random.integers(2) - random.integers(1, 4) * TIMES, TIMES).clip(
        -BEFORE, 0
    )


def _field(shot: Shot, random: np.random.Generator) -> tuple[Array, Array]:
    """The halved view, and (5, Y, X): is it a cell, its offsets and size, and is that known."""
    movie, frame, place, turn, tone = shot
    centre = place + random.uniform(-24, 24, 2)
    view = _recorded(_view(movie.frames[frame], centre, turn, FIELD), tone, random)
    (a, b), (c, d) = turn
    back = np.array([[d, -c], [-b, a]]) / (area := a * d - b * c)

    marks = movie.marks
    after = (marks[:, 0] - frame) / movie.step
    # People mark a rounded cell in one frame only, so around it nothing is known.
    lasting = (
        (marks[:, 3] != Mark.LOOK_ALIKE) & (after >= -2) & (after <= 4) & (not movie.simulated)
    )
    marks = marks[((after == 0) | lasting) & (marks[:, 3] < Mark.SPREAD)]
    places = (marks[:, 1:3] - centre) @ back + (FIELD - 1) / 2
    inside = (np.abs(places - FIELD / 2) < FIELD / 2 + NEAR_THE_CELL).all(1)
    targets = np.zeros((5, *GRID.shape[1:]), np.float32)
    targets[4] = 1
    for (number, _, _, kind, diameter), at in zip(marks[inside], places[inside], strict=True):
        offsets = at[:, None, None] - GRID
        apart = np.hypot(*offsets)
        targets[4, apart < NEAR_THE_CELL] = 0
        if number == frame and kind in (Mark.DIVISION, Mark.ROUNDED):
            hit = apart < ON_THE_CELL
            targets[0, hit], targets[1:3, hit] = 1, offsets[:, hit] / STRIDE
            targets[3, hit] = np.log2(diameter / WORKING_DIAMETER / abs(area) ** 0.5)
    targets[4] = np.maximum(targets[4], targets[0])
    return cv2.resize(view, (FIELD // 2,) * 2, interpolation=cv2.INTER_AREA)[None], targets
