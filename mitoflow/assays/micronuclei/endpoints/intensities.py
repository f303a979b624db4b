"""The stains of `--measure`, as columns of a field's record."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mitoflow.assays.micronuclei.counting.field import FieldCount
from mitoflow.imaging import Array
from mitoflow.imaging.defects import blank_margin
from mitoflow.inputs.source import Source
from mitoflow.nuclei.intensity import intensities, open_ground, spill
from mitoflow.results.records import Record

BLOCK, MOST_BLOCKS = 8, 100  # px; along a side


def add_intensities(
    record: Record, source: Source, count: FieldCount, whole: FieldCount | None = None
) -> None:
    """`whole` also has the objects that an overlapping field counts, which are no background."""
    if not source.markers:
        return
    diameter, record["markers"] = count.metadata["diameter"], {}
    masks = {"nuclei": count.nucleus_mask, "micronuclei": count.micronucleus_mask}
    whole, margin = whole or count, blank_margin(count.dna)
    ground = open_ground([whole.nucleus_mask, whole.micronucleus_mask], diameter, margin)
    for marker in source.markers:
        image, noises = source.read_marker(marker), []
        for table, mask in masks.items():
            columns = intensities(image, mask, ground, diameter)
            noises += columns.pop("noise").tolist()
            if table == "micronuclei":
                backgrounds = columns["background"]
                columns["spill"] = spill(image, mask, count.nucleus_mask, backgrounds, diameter)
            for name, values in columns.items():
                # The camera's units may be tiny, so it is digits that are kept, and not decimals.
                record[table][f"{marker}_{name}"] = [
                    float(f"{value:.7g}") if value == value else None for value in values.tolist()
                ]
        known = [noise for noise in noises if noise == noise]
        record["markers"][marker] = {
            "noise": float(np.median(known)) if known else None,
            "pixel_type": image.dtype.name,
            "ground": _darkest_ground(image, margin),
        }


def _darkest_ground(image: Array, margin: Array | None) -> list[float] | None:
    """The level and the noise of the darkest blocks, which no stain reaches."""
    step = BLOCK * -(-max(image.shape) // (BLOCK * MOST_BLOCKS))

    def blocks(pixels: Array) -> Array:
        windows = sliding_window_view(pixels, (BLOCK, BLOCK))[::step, ::step]
        return windows.reshape(-1, BLOCK**2)

    if min(image.shape) < BLOCK:
        return None
    imaged = blocks(image)[slice(None) if margin is None else ~blocks(margin).any(1)].astype(float)
    darkest = imaged[np.argsort(imaged.mean(1))[: max(1, len(imaged) // 10)]]
    return [float(darkest.mean()), float(np.median(darkest.std(1)))] if darkest.size else None
