"""Completing each field's design from a plate map and from its folder."""

from collections.abc import Sequence
from pathlib import Path

from mitoflow.inputs.units import Unit
from mitoflow.statistics.design import settle
from mitoflow.statistics.plate_map import read_plate_map


def lay_out(fields: Sequence[Unit], plate_map: Path | None, control: str | None) -> str | None:
    """Fill in the designs, and return the control as the conditions spell it."""
    conditions_given = plate_map or any("condition" in one.design for one in fields)
    wells = read_plate_map(plate_map) if plate_map else None
    for one in fields:
        folder = one.design.pop("folder", None)
        if folder and not conditions_given:
            one.design["condition"] = folder
        elif folder and "well" in one.design:
            one.design["plate"] = folder  # the same well in two folders is on two plates
        if wells:
            one.design = wells.design_of(one.name, one.design) | one.design
    return settle({one.name: one.design for one in fields}, control)
