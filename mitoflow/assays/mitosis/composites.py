"""Sequences made from single labelled crops, along the stages that a cell can take."""

import numpy as np

from mitoflow.assays.mitosis.stages import living_stages
from mitoflow.imaging import Array

# Frames in each of the six stages, from and to, at about five minutes a frame.
USUAL = np.array([(3, 8), (2, 4), (2, 5), (3, 7), (2, 3), (3, 6)])
ARREST = 3
AS_THREE = np.array([0, 1, 1, 1, 2, 2])


def stage_path(random: np.random.Generator, classes: int = 6) -> Array:
    """Most divide on time; some arrest, fall back to prometaphase, slip out, or never start."""
    lengths, order = random.integers(USUAL[:, 0], USUAL[:, 1] + 1), list(range(6))
    kind = random.choice(
        ["usual", "arrest", "back", "slip", "resting"], p=[0.5, 0.25, 0.1, 0.1, 0.05]
    )
    if kind in ("arrest", "slip"):
        lengths[2:4] *= ARREST
    order = {"back": [0, 1, 2, 3, 2, 3, 4, 5], "slip": order[:4], "resting": [0, 0]}.get(
        kind, order
    )
    path = np.repeat([*order, 0], lengths[[*order, 0]])
    return path if classes == 6 else AS_THREE[path]


def compose(by_stage: list[Array], random: np.random.Generator) -> Array:
    """The crops of one sequence. A stage that has no crop is passed over."""
    path = stage_path(random, len(living_stages(len(by_stage))))
    return np.array([random.choice(by_stage[stage]) for stage in path if len(by_stage[stage])])
