"""Patches at the working scale, with the nuclei that get no box marked abnormal."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from skimage.measure import regionprops

from mitoflow.assays.micronuclei.clsa.boxes import truth_from_boxes
from mitoflow.assays.micronuclei.clsa.settings import BoxRule
from mitoflow.assays.micronuclei.labels.patch_files import write_patches
from mitoflow.assays.micronuclei.labels.truth import Truth, read_truth


def prepare(manifest: pd.DataFrame, settings: BoxRule, out: Path) -> None:
    def labelled(row: dict[str, Any]) -> Truth:
        truth = truth_from_boxes(read_truth(row))
        if row["split"] != "train" or truth.boxes is not None:
            return truth
        lobed = [
            region.label
            for region in regionprops(truth.nuclei)
            if region.solidity < settings.least_solidity
        ]
        known = truth.abnormal[:0] if settings.at_a_glance else truth.abnormal
        return replace(truth, abnormal=np.union1d(known, lobed).astype(int))

    write_patches(
        manifest[(manifest["nuclei_file"] != "") | (manifest["boxes_file"] != "")],
        labelled,
        settings,
        out,
    )
