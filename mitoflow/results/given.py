"""What the user gave, where it must be usable: labelled images, and masks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.masks import read_mask
from mitoflow.imaging.outlines import Part
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Source

if TYPE_CHECKING:
    from mitoflow.inputs.discovery import Input


def discover_all(
    inputs: "Sequence[Input]", selection: Selection, pass_over: Iterable[Path] = ()
) -> list[Source]:
    """Labelled frames of one time-lapse are taken as they are, though they show the same cells."""
    from mitoflow.inputs.discovery import discover

    found = discover(inputs, replace(selection, strict=False), pass_over=pass_over)
    if found.failures:
        raise MitoflowError("\n".join(failure.error for failure in found.failures[:5]))
    return found.sources


def given_mask(source: Source, part: Part = "nuclei") -> Array:
    """Its ids, (Y, X) int32, with 0 for the background."""
    assert source.mask is not None
    if isinstance(source.mask, Path):
        return read_mask(source.mask, source.scene.shape, part)
    if source.mask.dtype.kind not in "buif" or source.mask.min() != 0 or (source.mask % 1).any():
        raise MitoflowError(f"{source.label}: its mask must be whole numbers, on a background of 0")
    return source.mask.astype(np.int32)
