"""Linked grey patches, and the binary patch of each."""

from pathlib import Path

import numpy as np
import pandas as pd

from mitoflow.assays.divisions.examples import read_examples, write_examples
from mitoflow.assays.divisions.published.candidates import VIEWER
from mitoflow.assays.divisions.published.patches import binarised
from mitoflow.assays.divisions.settings import PatchSettings
from mitoflow.storage import write_arrays


def prepare(manifest: pd.DataFrame, settings: PatchSettings, out: Path) -> None:
    write_examples(manifest, VIEWER, settings, out)
    sequences = read_examples(out, "train").patches
    binary = np.array([[binarised(patch) for patch in sequence] for sequence in sequences])
    write_arrays(out / "binary.npz", patches=binary)
