"""Rounded cells in a frame, and the verdict on the sequence of each."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from mitoflow.assays.divisions.contrast import GREY, UNIT, WORKING_DIAMETER, Frame, halved
from mitoflow.assays.divisions.detector import Judge
from mitoflow.assays.divisions.windows import Viewer, Window, followed
from mitoflow.imaging import Array
from mitoflow.imaging.resample import squares
from mitoflow.inference.models import GRAPH
from mitoflow.inference.runtime import Forward, Hardware, load_graph

FINDER = "finder.onnx"
SIDE, FIRST_SIDE = 56, 48  # of a sequence's frames; the second for a model without a finder
STRIDE = 8  # px between the finder's answers
FAINTEST = -2.5  # the finder's logit for a candidate, unless validation allows a higher one
DIMMEST = 2.7  # in units of the cells' texture; no training division of `cetres` is under 4
WORTH_MORE_VIEWS = -1.5, 4.0  # the logits between which a verdict is open


def as_input(grey: Array) -> Array:
    return (grey - np.float32(GREY)) * np.float32(1 / (4 * UNIT))


def rounded_cells(find: Forward, faintest: float, frame: Frame) -> Array:
    """(N, 4): x, y, the probability that it is a cell in mitosis, and its diameter."""
    if not frame.covered.any():
        return np.zeros((0, 4))
    logits, *rest = find(as_input(halved(frame.grey))[None, None])[0]
    peaks = (logits >= cv2.dilate(logits, np.ones((3, 3), np.uint8))) & (logits > faintest)
    row, column = np.nonzero(peaks)
    right, down, octaves = (plane[row, column] for plane in rest)
    places = STRIDE * np.column_stack([column + right, row + down])
    places = places.clip(0, np.array(frame.grey.shape[::-1]) - 1)
    probabilities = 1 / (1 + np.exp(-logits[row, column]))
    return np.column_stack([places, probabilities, WORKING_DIAMETER * 2**octaves])


def bright_spots(frame: Frame) -> Array:
    """(N, 3): x, y and brightness."""
    smooth = cv2.GaussianBlur(halved(frame.grey).astype(np.float32), (0, 0), 2.5)
    peaks = (smooth >= cv2.dilate(smooth, np.ones((7, 7), np.uint8))) & (
        smooth > GREY + DIMMEST * UNIT
    )
    y, x = np.divmod(np.flatnonzero(peaks), smooth.shape[1])
    return np.column_stack([2 * x + 0.5, 2 * y + 0.5, (smooth[y, x] - GREY) / UNIT])


def sequences(window: Window, places: Array, side: int = SIDE) -> Array:
    """(N, frames, side, side), each at a fixed place. Frames past the movie's ends are blank."""
    stacks = np.full((len(places), len(window), side, side), GREY, np.uint8)
    for time, (seen, moved) in enumerate(followed(window, places)):
        if seen:
            stacks[:, time] = squares(seen.frame.grey, moved, side, GREY)
    return stacks


# Models trained with 0.3.0 and 0.4.0 have no finder.
FIRST_VIEWER = Viewer(bright_spots, partial(sequences, side=FIRST_SIDE))


def viewer_with(find: Forward, faintest: float = FAINTEST) -> Viewer:
    return Viewer(partial(rounded_cells, find, faintest), sequences, sizes=True)


def judge(forward: Forward, patches: Array) -> Array:
    """A sequence that might be a division is judged again, turned and mirrored."""
    images = as_input(patches)
    logits = forward(images).astype(float)
    if (open_cases := (logits > WORTH_MORE_VIEWS[0]) & (logits < WORTH_MORE_VIEWS[1])).any():
        some = images[open_cases]
        turned = some[..., ::-1, ::-1]
        views = np.concatenate([turned, some.swapaxes(2, 3), turned.swapaxes(2, 3)])
        more = forward(np.ascontiguousarray(views)).reshape(3, -1)
        logits[open_cases] = (logits[open_cases] + more.sum(0)) / 4
    return 1 / (1 + np.exp(-logits))


def load_networks(folder: Path, faintest: float | None, hardware: Hardware) -> tuple[Viewer, Judge]:
    """`faintest` is None for a model without a finder."""
    viewer = FIRST_VIEWER
    if faintest is not None:
        viewer = viewer_with(load_graph(folder / FINDER, hardware), faintest)
    return viewer, partial(judge, load_graph(folder / GRAPH, hardware))
