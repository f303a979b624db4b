"""The stains of `--measure`, as columns of a field's record."""

import numpy as np

from mitoflow.assays.micronuclei.counting.field import FieldCount
from mitoflow.imaging.defects import blank_margin
from mitoflow.inputs.source import Source
from mitoflow.nuclei.intensity import intensities, open_ground, spill
from mitoflow.results.records import Record


def add_intensities(record: Record, source: Source, count: FieldCount) -> None:
    if not source.markers:
        return
    diameter, record["markers"] = count.metadata["diameter"], {}
    masks = {"nuclei": count.nucleus_mask, "micronuclei": count.micronucleus_mask}
    ground = open_ground(list(masks.values()), diameter, blank_margin(count.dna))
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
        }
