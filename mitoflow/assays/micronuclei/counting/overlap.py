"""A counted field, less the objects that an overlapping site counts."""

from dataclasses import replace

import numpy as np

from mitoflow.assays.micronuclei.counting.field import FieldCount
from mitoflow.imaging import Array
from mitoflow.inputs.overlaps import Corners, counted_area, counted_here

NOTE = "overlaps other fields, and each nucleus in an overlap is counted in only one of them"


def without_overlap(count: FieldCount, corners: Corners) -> FieldCount:
    """A micronucleus goes with its nucleus."""
    if not corners:
        return count
    shape, parents = count.dna.shape, count.micronuclei["nucleus"]
    nuclei, specks = (
        counted_here(np.column_stack([table["x"], table["y"]]), shape, corners)
        for table in (count.nuclei, count.micronuclei)
    )
    ids = _new_ids(nuclei)
    specks = np.where(parents > 0, ids[parents] > 0, specks)
    micronuclei = count.micronuclei | {"nucleus": ids[parents]}
    part, metadata = counted_area(shape, corners), dict(count.metadata)
    metadata |= {name: round(part * metadata[name]) for name in ("pixels", "stray_specks")}
    return replace(
        count,
        nuclei={name: column[nuclei] for name, column in count.nuclei.items()},
        micronuclei={name: column[specks] for name, column in micronuclei.items()},
        nucleus_mask=count.nucleus_mask.placed(ids, (0, 0), shape),
        micronucleus_mask=count.micronucleus_mask.placed(_new_ids(specks), (0, 0), shape),
        metadata=metadata | {"note": "; ".join(filter(None, [metadata["note"], NOTE]))},
    )


def _new_ids(kept: Array) -> Array:
    """By the old id, from 0."""
    return np.append(0, np.cumsum(kept) * kept)
