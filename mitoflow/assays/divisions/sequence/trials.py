"""A model tried on footage: its candidates, its mistakes, and how sure its finder is."""

from dataclasses import replace

import numpy as np

from mitoflow.assays.divisions.contrast import Frame
from mitoflow.assays.divisions.detector import Detector
from mitoflow.assays.divisions.events import ON_THE_CELL
from mitoflow.assays.divisions.examples import (
    FRAME,
    LABELLED,
    TARGET,
    Examples,
    Y,
    targets_of,
)
from mitoflow.assays.divisions.sequence.detector import FAINTEST, viewer_with
from mitoflow.assays.divisions.sequence.footage import Footage
from mitoflow.assays.divisions.synthetic.movies import Mark
from mitoflow.assays.divisions.windows import Seen, Viewer, windowed
from mitoflow.imaging import Array
from mitoflow.inference.runtime import Forward, in_batches

MOST_CANDIDATES = 4000  # judged at once, so that an untrained finder cannot fill the memory
NEARLY_CALLED = 0.3
MISSED, MARGIN, STRICTEST = 10, 0.5, 1.5  # a percentile of divisions; the others are logits


def as_examples(footage: list[Footage], viewer: Viewer) -> Examples:
    """The finder's likeliest candidates, and the labelled points."""
    rows, patches = [], []
    frames = [list(map(_frame, movie.frames)) for movie in footage]
    found = [[viewer.candidates(frame) for frame in movie] for movie in frames]
    likeliest = -np.sort(-np.concatenate([cells[:, 2] for movie in found for cells in movie]))
    least = likeliest[MOST_CANDIDATES] if len(likeliest) > MOST_CANDIDATES else 0
    clips = [(movie.extent, movie.marked(Mark.DIVISION, Mark.UNSURE)) for movie in footage]
    for number, movie in enumerate(footage):
        divisions = movie.marked(Mark.DIVISION)
        labelled = divisions if movie.simulated else movie.marked(Mark.DIVISION, Mark.LOOK_ALIKE)
        seen = map(Seen, frames[number], found[number], movie.offsets)
        for around in windowed(seen, movie.extent.frames, movie.step):
            cells = around.seen.candidates[around.seen.candidates[:, 2] > least]
            marked = labelled[labelled[:, 0] == around.number]
            places = np.vstack([cells[:, :2], marked[:, 1:3]])
            rows.append(part := np.zeros((len(places), 7)))
            part[:, : FRAME + 1], part[:, FRAME + 1 : FRAME + 3] = (number, around.number), places
            part[:, TARGET] = targets_of(part[:, FRAME:], clips[number][1], movie.extent)
            part[len(cells) :, TARGET], part[len(cells) :, LABELLED] = marked[:, 3], 1
            patches.append(viewer.patches(around.window(movie.step), places))
    minutes = [movie.minutes for movie in footage if movie.minutes]
    typical = float(np.median(minutes)) if minutes else None
    return Examples(np.concatenate(rows), np.concatenate(patches), clips, typical)


def faintest_cell(footage: list[Footage], find: Forward) -> float:
    """The finder's logit that nearly every dividing cell is well above."""
    viewer, best = viewer_with(find), []
    for movie in footage:
        divisions = movie.marked(Mark.DIVISION)
        for frame in np.unique(divisions[:, 0]).astype(int):
            cells = viewer.candidates(_frame(movie.frames[frame]))
            for place in divisions[divisions[:, 0] == frame, 1:3]:
                near = np.hypot(*(cells[:, :2] - place).T) < ON_THE_CELL
                best += [cells[near, 2].max()] if near.any() else []
    if not best:
        return FAINTEST
    low = min(float(np.percentile(best, MISSED)), 0.999)
    return round(float(np.clip(np.log(low / (1 - low)) - MARGIN, FAINTEST, STRICTEST)), 2)


def with_mistakes(movie: Footage, detector: Detector) -> Footage:
    """Marked where the detector nearly calls a division; true ones are left out when sampling."""
    examples = as_examples([movie], detector.viewer)
    away = examples.candidates.copy()
    away[movie.extent.near(examples.rows[:, FRAME:], examples.clips[0][1], 1)[:, 0]] = False
    if not away.any():
        return movie
    called = in_batches(detector.judge, examples.patches[away]) > NEARLY_CALLED
    points = examples.rows[away][called, FRAME : Y + 1]
    marks = np.column_stack([points, np.tile([Mark.MISTAKEN, 0], (len(points), 1))])
    return replace(movie, marks=np.vstack([movie.marks, marks]))


def _frame(grey: Array) -> Frame:
    return Frame(np.asarray(grey), None, np.ones((1, 1), bool))
