"""Patches from every field that has masks."""

from pathlib import Path

import pandas as pd

from mitoflow.assays.micronuclei.labels.patch_files import write_cutouts, write_patches
from mitoflow.assays.micronuclei.labels.settings import PatchSettings
from mitoflow.assays.micronuclei.labels.truth import read_truth


def prepare(manifest: pd.DataFrame, settings: PatchSettings, out: Path) -> None:
    outlined = manifest[(manifest["nuclei_file"] != "") | (manifest["micronuclei_file"] != "")]
    write_patches(outlined, read_truth, settings, out, single_calls=True)
    write_cutouts(manifest, out / "cutouts.npz")
