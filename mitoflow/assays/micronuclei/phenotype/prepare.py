"""Crops of every nucleus that has a phenotype."""

from pathlib import Path

import pandas as pd

from mitoflow.assays.micronuclei.labels.layouts import CROP_LABELS
from mitoflow.assays.micronuclei.labels.patch_files import write_cutouts
from mitoflow.assays.micronuclei.phenotype.crops import Crops
from mitoflow.assays.micronuclei.phenotype.settings import CropSettings
from mitoflow.errors import MitoflowError


def prepare(manifest: pd.DataFrame, settings: CropSettings, out: Path) -> None:
    for split in ("train", "validation"):
        rows = manifest[manifest["split"] == split]
        crops = Crops.of(rows, settings.nuclei_per_field)
        # A fine-tuning may be validated on the starter's nuclei, which are mostly in interphase.
        if not len(crops.kinds) or not manifest["phenotype"].isin(CROP_LABELS).any():
            raise MitoflowError(
                f"no {split} crop has a phenotype; fetch `mitocheck`, or import your own"
            )
        crops.write(out / f"{split}.npz")
    write_cutouts(manifest, out / "cutouts.npz")
