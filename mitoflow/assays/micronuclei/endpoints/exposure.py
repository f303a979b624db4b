"""A marker that was imaged more or less brightly than in the control, by its empty ground."""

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

    def grounds(fields: pd.DataFrame) -> pd.DataFrame:
        known = [_ground(stains[name]) for name in fields["field"]]
        table = pd.DataFrame(known, fields["replicate"], dtype=float)
        return pd.DataFrame(np.log(table.where(table > 0))).dropna().groupby(level=0).median()

    ours, theirs = grounds(group), grounds(control)
    if ours.empty or theirs.empty:
        return 1.0
    paired = (ours - theirs).dropna()
    level, noise = paired.median() if len(paired) else ours.median() - theirs.median()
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
