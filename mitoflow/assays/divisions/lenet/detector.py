"""LeNet's verdict on the binary patch of a sequence."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mitoflow.assays.divisions.detector import Judge
from mitoflow.assays.divisions.published.patches import binarised, centring
from mitoflow.imaging import Array
from mitoflow.imaging.warps import Warp
from mitoflow.inference.models import GRAPH
from mitoflow.inference.runtime import Forward, Hardware, load_graph
from mitoflow.training.scores import softmax

SIDE, EIGHT = 28, 8


def as_input(mask: Array, centred: bool, turn: Warp) -> Array:
    """(1, 28, 28)."""
    view = replace(turn, zoom=SIDE / len(mask), shift=centring(mask) if centred else (0, 0))
    return view(mask[None], SIDE, cv2.BORDER_CONSTANT)


def judge(forward: Forward, settings: Mapping[str, Any], sequences: Array) -> Array:
    masks = map(binarised, sequences[:, settings["lobes_after"]])
    logits = forward(np.stack([as_input(m, settings["centred_in_use"], Warp()) for m in masks]))
    dividing = EIGHT if settings["digits"] else 1
    # Against the best other class, so that a half means "the likeliest" among ten classes too.
    rival = np.delete(logits, dividing, 1).max(1)
    return softmax(np.column_stack([rival, logits[:, dividing]]).astype(float))[:, 1]


def load_judge(folder: Path, settings: Mapping[str, Any], hardware: Hardware) -> Judge:
    return partial(judge, load_graph(folder / GRAPH, hardware), settings)
