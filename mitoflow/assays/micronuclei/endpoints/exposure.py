"""A marker that was imaged more or less brightly than in the control, by its empty ground."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.endpoints.thresholds import Stain
from mitoflow.imaging import Array

# A stain raises neither; haze raises the level alone, and a longer exposure or more gain both.
OTHER_LEVEL, OTHER_NOISE = 1.3, 1.15
MOVED, FEWEST_MOVED = 0.2, 3  # of the positive or the negative objects


def gain(group: pd.DataFrame, control: pd.DataFrame, stains: Mapping[str, Stain]) -> float:
    """Of a group's fields against the control's, by replicate if they share any; 1 if alike."""

    def grounds(fields: pd.DataFrame) -> dict[str, Array]:
        """For each replicate, the median logarithms of the level and the noise."""
        known = defaultdict(list)
        for name, replicate in zip(fields["field"], fields["replicate"], strict=True):
            ground = _ground(stains[name])
            if all(value > 0 for value in ground):
                known[replicate].append(ground)
        return {replicate: np.median(np.log(rows), 0) for replicate, rows in known.items()}

    ours, theirs = grounds(group), grounds(control)
    if not ours or not theirs:
        return 1.0
    if paired := [ours[replicate] - theirs[replicate] for replicate in ours.keys() & theirs]:
        level, noise = np.median(paired, 0)
    else:
        level, noise = np.median([*ours.values()], 0) - np.median([*theirs.values()], 0)
    differs = abs(level) > np.log(OTHER_LEVEL) and noise * np.sign(level) > np.log(OTHER_NOISE)
    return float(np.exp(max(level, noise, key=abs))) if differs else 1.0


def _ground(stain: Stain) -> Sequence[float]:
    """Noise of under one grey level is only rounding, and says nothing of the exposure."""
    if stain.ground and (stain.ground[1] >= 1 or stain.pixel_type.startswith("float")):
        return stain.ground
    return np.nan, np.nan


def decides(factor: float, relative: Array) -> bool:
    """Whether that gain matters, to (N,) intensities in units of their thresholds."""
    positive, without = (int(np.sum(relative > limit)) for limit in (1, factor))
    rarer = min(without, len(relative) - without)
    return abs(positive - without) >= max(FEWEST_MOVED, MOVED * rarer)
