"""Completing each field's design from a plate map and from its folder."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from mitoflow.inputs.source import Source
from mitoflow.statistics.design import Control, settle, well_name
from mitoflow.statistics.plate_map import read_plate_map


def lay_out(sources: Sequence[Source], plate_map: Path | None, control: Control) -> Control:
    """Fill in the designs, and return the control as the conditions spell it."""
    from_sheet = any("condition" in source.design for source in sources)
    conditions_given = plate_map or from_sheet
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
            mapped = wells.design_of(source.name, source.design)
            if "time" in mapped and not from_sheet:  # what a file's name says is only a frame
                frame = source.design.pop("time", None)
                mapped = mapped | ({"time": f"{mapped['time']} + {frame}"} if frame else {})
            source.design = mapped | source.design
    if wells and not from_sheet and not any("time" in well for well in wells.wells.values()):
        ignore_stray_times(sources)
    return settle({source.name: source.design for source in sources}, control)


def ignore_stray_times(sources: Sequence[Source]) -> None:
    """Times in file names divide a design only if all have one, and some culture has several.

    The frames of one file stay apart. Other times are kept under a name that divides nothing.
    """
    single = [source.design for source in sources if source.scene.times == 1]
    times = defaultdict(set)
    for design in single:
        culture = (design.get(column) for column in ("condition", "dose", "replicate", "well"))
        times[*culture].add(design.get("time"))
    if all("time" in design for design in single) and any(len(t) > 1 for t in times.values()):
        return
    if len(single) == len(sources) and len(set().union(*times.values())) > 1:
        for design in (design for design in single if "time" in design):
            design["time in the file name"] = design.pop("time")
