"""Bright round spots, and the network's verdict on their sequences."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mitoflow.assays.divisions.contrast import GREY, UNIT, Frame, halved
from mitoflow.assays.divisions.detector import Judge
from mitoflow.assays.divisions.windows import Viewer, Window
from mitoflow.imaging import Array
from mitoflow.imaging.resample import squares
from mitoflow.inference.models import GRAPH
from mitoflow.inference.runtime import Forward, Hardware, load_graph

SIDE = 48
DIMMEST = 2.7  # in units of the cells' texture; no training division of `cetres` is under 4
WORTH_MORE_VIEWS = -1.5  # a logit


def bright_spots(frame: Frame) -> Array:
    smooth = cv2.GaussianBlur(halved(frame.grey).astype(np.float32), (0, 0), 2.5)
    peaks = (smooth >= cv2.dilate(smooth, np.ones((7, 7), np.uint8))) & (
        smooth > GREY + DIMMEST * UNIT
    )
    y, x = np.divmod(np.flatnonzero(peaks), smooth.shape[1])
    return np.column_stack([2 * x + 0.5, 2 * y + 0.5, (smooth[y, x] - GREY) / UNIT])


def sequences(window: Window, places: Array, side: int = SIDE) -> Array:
    """(N, frames, side, side), each at a fixed place. Frames past the movie's ends are blank."""
    stacks = np.full((len(places), len(window), side, side), GREY, np.uint8)
    for time, seen in enumerate(window):
        if seen:
            stacks[:, time] = squares(seen.frame.grey, places, side, GREY)
    return stacks


VIEWER = Viewer(bright_spots, sequences)


def as_input(patches: Array) -> Array:
    return (patches - np.float32(GREY)) * np.float32(1 / (4 * UNIT))


def judge(forward: Forward, patches: Array) -> Array:
    """A sequence that might be a division is judged again, turned and mirrored."""
    trim = (patches.shape[-1] - SIDE) // 2
    images = as_input(patches[..., trim : trim + SIDE, trim : trim + SIDE])
    logits = forward(images).astype(float)
    if (open_cases := logits > WORTH_MORE_VIEWS).any():
        some = images[open_cases]
        turned = some[..., ::-1, ::-1]
        views = np.concatenate([turned, some.swapaxes(2, 3), turned.swapaxes(2, 3)])
        more = forward(np.ascontiguousarray(views)).reshape(3, -1)
        logits[open_cases] = (logits[open_cases] + more.sum(0)) / 4
    return 1 / (1 + np.exp(-logits))


def load_judge(folder: Path, settings: Mapping[str, Any], hardware: Hardware) -> Judge:
    return partial(judge, load_graph(folder / GRAPH, hardware))
