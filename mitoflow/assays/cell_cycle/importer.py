"""A lab's labelled cells or marked fields, copied into our own layout."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from mitoflow.assays.cell_cycle.crops import tiles
from mitoflow.assays.cell_cycle.layouts import Item, item_of, items, point_in, write_items
from mitoflow.assays.params import ImportOptions
from mitoflow.errors import MitoflowError
from mitoflow.inputs.folders import earlier_outputs
from mitoflow.inputs.selection import Selection
from mitoflow.results.folder import LABELS
from mitoflow.results.labels import corrected_cells
from mitoflow.results.provenance import recalled_source

FEW_CELLS = 1000  # with fewer, `promote` cross-validates and none need be held out


def import_labels(source: Path, folder: Path, options: ImportOptions) -> list[str]:
    source = source.absolute()
    if not source.is_dir():
        raise MitoflowError(f"{source}: no such folder")
    if earlier_outputs(source):
        found = list(_from_results(source, options))
        if options.beside_others and sum(len(item.points) or 1 for item in found) < FEW_CELLS:
            found = [replace(item, split="train") for item in found]
    else:
        found = items(source, options.tile, options.planes)
    if not found:
        raise MitoflowError(f"{source}: there is no image in this folder")
    sizes = {item.load().shape[1:]: item.name for item in found if not item.whole}
    if len(sizes) > 1:
        some = [f"{name} is {x} x {y} px" for (y, x), name in list(sizes.items())[:2]]
        raise MitoflowError(f"{source}: crops are of mixed sizes; {' and '.join(some)}")
    write_items(folder, found)
    labels = Counter(point[2] for item in found for point in item.points or [(0, 0, item.label)])
    notes = [f"Imported {len(found)} crop(s) or field(s) of {', '.join(found[0].channels)}."]
    if labels.pop("", 0):
        notes.append("Some have no class: set data.marker to the channel that labels them.")
    return notes + [f"{count} of the class {name}." for name, count in labels.items()]


def _from_results(source: Path, options: ImportOptions) -> Iterator[Item]:
    run, cells = corrected_cells(source, "cell_cycle", options.everything)
    given = run["parameters"]
    for entry, rows in cells:
        image = recalled_source(entry, run, Selection("all"))
        if given["tile"]:
            crops, _ = tiles(image.read(range(len(image.channels))), given["tile"], image.label)
            for row in rows:
                number = int(row.number("cell", source / LABELS))
                load = partial(np.asarray, crops[number - 1])
                yield Item(
                    f"{entry['name']}/{number}", load, image.channel_names, row.cells["class"]
                )
        elif given["crops"]:
            yield item_of(image, entry["name"], rows[0].cells["class"], "")
        else:
            yield item_of(
                image, entry["name"], "", "", "", [point_in(r, source / LABELS) for r in rows]
            )
