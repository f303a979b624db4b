"""The support vector machine's verdict on the grey patch of a sequence."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mitoflow.assays.divisions.detector import Judge
from mitoflow.assays.divisions.published.candidates import SIDE
from mitoflow.assays.divisions.published.patches import binarised, centring
from mitoflow.assays.divisions.svm.features import features
from mitoflow.imaging import Array
from mitoflow.imaging.warps import Warp
from mitoflow.inference.estimators import load_estimator
from mitoflow.inference.runtime import Hardware


def as_input(sequence: Array, settings: Mapping[str, Any], turn: Warp) -> Array:
    patch = sequence[settings["lobes_after"]]
    shift = centring(binarised(patch)) if settings["centred"] else (0, 0)
    return replace(turn, shift=shift)(patch[None], SIDE)[0]


def judge(machine: Any, settings: Mapping[str, Any], sequences: Array) -> Array:
    patches = np.stack([as_input(sequence, settings, Warp()) for sequence in sequences])
    return 1 / (1 + np.exp(-2 * machine.decision_function(features(patches))))


def load_judge(folder: Path, settings: Mapping[str, Any], hardware: Hardware) -> Judge:
    return partial(judge, load_estimator(folder), settings)
