"""Completing each field's design from a plate map and from its folder."""

from collections.abc import Sequence
from pathlib import Path

from mitoflow.inputs.source import Source
from mitoflow.statistics.design import Control, settle, well_name
from mitoflow.statistics.plate_map import read_plate_map


def lay_out(sources: Sequence[Source], plate_map: Path | None, control: Control) -> Control:
    """Fill in the designs, and return the control as the conditions spell it."""
    conditions_given = plate_map or any("condition" in source.design for source in sources)
    wells = read_plate_map(plate_map) if plate_map else None
    for source in sources:
        folder = source.design.pop("folder", None)
        if folder and not conditions_given:
            source.design["condition"] = folder
        elif folder and "well" in source.design:  # the same well in two folders is on two plates
            above, _, last = folder.rpartition("/")
            plate = above if well_name(last) == source.design["well"] else folder
            source.design |= {"plate": plate} if plate else {}
        if wells:
            source.design = wells.design_of(source.name, source.design) | source.design
    return settle({source.name: source.design for source in sources}, control)
