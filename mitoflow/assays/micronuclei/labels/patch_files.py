"""Labelled fields, levelled and cut into the patches that training reads."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.labels.settings import PatchSettings
from mitoflow.assays.micronuclei.labels.truth import Truth, read_truth
from mitoflow.errors import MitoflowError
from mitoflow.imaging.levels import level
from mitoflow.imaging.resample import resize, resize_labels, scaled_shape
from mitoflow.imaging.tiles import tiles
from mitoflow.nuclei.cutouts import above_background, cut_out, save_cutouts
from mitoflow.nuclei.patches import Patch
from mitoflow.nuclei.phenotypes import PHENOTYPES
from mitoflow.storage import safe_name, value_hash

CUTOUT_SIDE = 64
LARGEST_DIAMETER = 60.0  # px; views of larger nuclei would skip pixels, which counting averages
SURROUNDINGS = 2  # diameters


def write_patches(
    manifest: pd.DataFrame,
    truth_of: Callable[[dict[str, Any]], Truth],
    settings: PatchSettings,
    out: Path,
    single_calls: bool = False,
) -> None:
    """Fields in which a person judged only some nuclei are left out, unless `single_calls`."""
    for split in ("train", "validation"):
        rows = manifest[manifest["split"] == split].to_dict("records")
        if not rows:
            raise MitoflowError(f"no {split} field has the labels that this method needs")
        (out / split).mkdir()
        for row in rows:
            truth = truth_of(row)
            sparse = truth.known is not None and truth.known.mean() < 0.5
            if sparse and not (single_calls and split == "train"):
                continue
            diameter = truth.diameter
            if truth.nuclei_labelled:
                pixels = level(truth.image, diameter).pixels
            else:
                pixels = above_background(truth.image)
            name = f"{safe_name(Path(row['item']).stem)[:40]}_{value_hash(row['item'])[:8]}"
            whole = Patch(
                pixels,
                truth.nuclei,
                truth.micronuclei,
                diameter,
                truth.micronuclei_labelled,
                truth.abnormal,
                truth.nuclei_labelled,
                truth.known,
                row["dataset"],
                bool(row.get("lab")),
            )
            if whole.lab and diameter > LARGEST_DIAMETER:
                whole = _shrunk(whole, LARGEST_DIAMETER / diameter)
            for number, patch in enumerate(_pieces(whole, settings.side, sparse)):
                patch.save(out / split / f"{name}_{number}.npz")


def _shrunk(patch: Patch, factor: float) -> Patch:
    shape = scaled_shape(patch.pixels.shape, factor)
    return replace(
        patch,
        pixels=resize(patch.pixels, shape),
        nuclei=resize_labels(patch.nuclei, shape),
        micronuclei=resize_labels(patch.micronuclei, shape),
        diameter=patch.diameter * factor,
        known=None if patch.known is None else resize_labels(patch.known, shape) > 0,
    )


def _pieces(patch: Patch, side: int, sparse: bool) -> Iterator[Patch]:
    """Of a `sparse` field only the surroundings of the calls, so that hundreds fit in memory."""
    margin = round(SURROUNDINGS * patch.diameter) if sparse else 0
    for tile in tiles(patch.pixels.shape, 3 * margin if sparse else side, margin):
        known = None
        if patch.known is not None:
            known = np.zeros_like(patch.known[tile.window])
            known[tile.core_in_window] = patch.known[tile.core]
        if known is None or known.any():
            yield replace(
                patch,
                pixels=patch.pixels[tile.window],
                nuclei=patch.nuclei[tile.window],
                micronuclei=patch.micronuclei[tile.window],
                known=known,
            )


def write_cutouts(manifest: pd.DataFrame, path: Path) -> None:
    """The cells of the training crops that have a phenotype."""
    rows = manifest[(manifest["split"] == "train") & manifest["phenotype"].isin(PHENOTYPES)]
    cutouts = (
        cut_out(resize(read_truth(row).image, (CUTOUT_SIDE, CUTOUT_SIDE)), row["phenotype"])
        for row in rows.to_dict("records")
    )
    save_cutouts([cutout for cutout in cutouts if cutout], path)
