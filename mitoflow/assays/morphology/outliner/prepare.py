"""Patches of a lab's outlined images, and of simulated cultures."""

from pathlib import Path

import numpy as np
import pandas as pd

from mitoflow.assays.morphology.dataset import outlined_fields
from mitoflow.assays.morphology.outliner import patches
from mitoflow.assays.morphology.outliner.settings import PatchSettings
from mitoflow.errors import MitoflowError
from mitoflow.storage import write_arrays

VALIDATION_CULTURES = 8


def prepare(manifest: pd.DataFrame, settings: PatchSettings, out: Path) -> None:
    training, validation = (
        list(outlined_fields(manifest[manifest["split"] == split]).values())
        for split in ("train", "validation")
    )
    if not training:
        raise MitoflowError("no training image has a mask; import images with X_masks.png beside X")
    patches.training_patches(training, settings).write(out / "train.npz")
    validation = validation or patches.held_out_cultures(VALIDATION_CULTURES, seed=0)
    sized = (np.stack(patches.at_size(*field), dtype=np.float32) for field in validation)
    write_arrays(out / "validation.npz", **{f"field{n}": field for n, field in enumerate(sized)})
