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
    designs: dict[str, Design] = {entry["name"]: dict(entry["design"]) for entry in fields}
    from_sheet: dict[str, Design] = {name: {} for name in designs}
    if sheet:
        by_key: dict[str, list[Sample]] = defaultdict(list)
        for sample in read_sample_sheet(sheet, ("field", "movie", *IMAGE_COLUMNS)):
            keys = [sample.image.resolve(), sample.image.name] if sample.image else []
            for key in dict.fromkeys(map(str, [sample.name, *keys])):
                by_key[key].append(sample)
        for entry in fields:
            images = [Path(path) for path in entry.get("dna", [])[:1]]
            if len(entry["inputs"]) > 1:  # a sheet names a movie's frames by their folder
                images += [image.parent for image in images]
            keys = [entry["name"], *(key for path in images for key in (path.resolve(), path.name))]
            rows = next((by_key[str(key)] for key in keys if str(key) in by_key), [])
            if len(rows) != 1:
                fault = "more than one row" if rows else "no row"
                raise MitoflowError(f"{sheet} has {fault} for the field {entry['name']}")
            from_sheet[entry["name"]] = rows[0].design
            kept = {key: value for key, value in entry["design"].items() if key in FROM_FILES}
            designs[entry["name"]] = kept | rows[0].design
    if plate_map:
        wells = read_plate_map(plate_map)
        for name, design in designs.items():
            design.pop("dose", None)
            designs[name] = design | wells.design_of(name, design) | from_sheet[name]
    return designs
