"""A corrected design for fields that have already been analysed."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from mitoflow.errors import MitoflowError
from mitoflow.inputs.sample_sheet import IMAGE_COLUMNS, Sample, read_sample_sheet
from mitoflow.statistics.design import Design
from mitoflow.statistics.plate_map import read_plate_map

FROM_FILES = ("plate", "well", "site", "time", "scene")  # kept unless the sheet says otherwise


def corrected_designs(
    fields: list[dict[str, Any]], sheet: Path | None, plate_map: Path | None
) -> dict[str, Design]:
    """`fields` are the entries of `run.json`. Every one must be in the sheet."""
    designs: dict[str, Design] = {one["name"]: dict(one["design"]) for one in fields}
    own: dict[str, Design] = {name: {} for name in designs}
    if sheet:
        by_key: dict[str, list[Sample]] = defaultdict(list)
        for sample in read_sample_sheet(sheet, ("field", *IMAGE_COLUMNS)):
            keys = [sample.image.resolve(), sample.image.name] if sample.image else []
            for key in dict.fromkeys(map(str, [sample.name, *keys])):
                by_key[key].append(sample)
        for one in fields:
            images = [Path(path) for path in one["dna"][:1]]
            keys = [one["name"], *(key for path in images for key in (path.resolve(), path.name))]
            rows = next((by_key[str(key)] for key in keys if str(key) in by_key), [])
            if len(rows) != 1:
                fault = "more than one row" if rows else "no row"
                raise MitoflowError(f"{sheet} has {fault} for the field {one['name']}")
            own[one["name"]] = rows[0].design
            kept = {key: value for key, value in one["design"].items() if key in FROM_FILES}
            designs[one["name"]] = kept | rows[0].design
    if plate_map:
        wells = read_plate_map(plate_map)
        for name, design in designs.items():
            design.pop("dose", None)
            designs[name] = design | wells.design_of(name, design) | own[name]
    return designs
