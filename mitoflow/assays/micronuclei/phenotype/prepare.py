"""Crops of every nucleus that has a phenotype."""

from pathlib import Path

import pandas as pd

from mitoflow.assays.micronuclei.labels.patch_files import write_cutouts
from mitoflow.assays.micronuclei.phenotype.crops import Crops
from mitoflow.assays.micronuclei.phenotype.settings import CropSettings
from mitoflow.errors import MitoflowError
from mitoflow.nuclei.phenotypes import PHENOTYPES


def prepare(manifest: pd.DataFrame, settings: CropSettings, out: Path) -> None:
    for split in ("train", "validation"):
        rows = manifest[manifest["split"] == split]
        if not rows["phenotype"].isin(PHENOTYPES).any():
            raise MitoflowError(
                f"no {split} crop has a phenotype; fetch `mitocheck`, or import your own"
            )
        Crops.of(rows, settings.nuclei_per_field).write(out / f"{split}.npz")
    write_cutouts(manifest, out / "cutouts.npz")
