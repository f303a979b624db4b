"""An image's record after a person has edited its mask. No image or model is at hand.

Size and shape are measured anew. A cell keeps its intensities and its call while its outline is
much the same. One that was erased, split or merged is rejected, and what stands in its place waits
for a person's call, unless there is only one class.
"""

from collections.abc import Sequence

import numpy as np

from mitoflow.assays.morphology.features import FEATURES
from mitoflow.assays.morphology.outlines import cells_of_mask, measure
from mitoflow.imaging import Array
from mitoflow.imaging.labels import disc_diameter
from mitoflow.reports.views import with_outlines
from mitoflow.results.analysis import MISSED, REJECTED
from mitoflow.results.records import Record, columns_of, rows_of
from mitoflow.results.review import ERASED, RESHAPED

SHAPE, AREA, DRAWN = "AreaShape_", "AreaShape_Area", "drawn"
MOST_CHANGE = 0.25  # of a cell's area, and of its diameter for the centre
LEAST_DRAWN = 0.05  # of a typical cell's area; less is what an eraser has left behind


def take_mask(record: Record, ids: Array, classes: Sequence[str]) -> None:
    cells = list(rows_of(record["cells"], ""))
    found = measure(np.zeros(ids.shape, np.float32), cells_of_mask(ids), False)
    areas, numbers = found.features[:, FEATURES.index(AREA)], np.zeros(len(found.centres) + 1, int)
    shapes = [
        {name: value for name, value in zip(FEATURES, row, strict=True) if name.startswith(SHAPE)}
        for row in found.features.tolist()
    ]
    for number, cell in enumerate(cells, 1):
        cell["original_class"] = cell["class"]
        moved = np.hypot(*(found.centres - (cell["x"], cell["y"])).T) / disc_diameter(cell[AREA])
        change = np.maximum(moved, np.abs(areas / cell[AREA] - 1))
        change[numbers[1:] > 0] = np.inf
        if change.min(initial=np.inf) <= MOST_CHANGE:
            numbers[change.argmin() + 1] = number
            cell |= shapes[change.argmin()]
        else:
            cell |= {"class": REJECTED, ERASED: True}
    least = LEAST_DRAWN * np.median(record["cells"][AREA] or [0])
    for index in np.flatnonzero((numbers[1:] == 0) & (areas >= least)):
        x, y = found.centres[index].round(1).tolist()
        call = found.left_out[index] or (classes[0] if len(classes) == 1 else DRAWN)
        drawn = {"x": x, "y": y, "class": call, "original_class": MISSED, RESHAPED: True}
        cells.append(drawn | shapes[index])
        numbers[index + 1] = len(cells)
    record["cells"] = columns_of(cells, [*record["cells"], "original_class", ERASED, RESHAPED])
    if "view" in record:
        outlines = found.mask.placed(numbers, (0, 0), ids.shape)
        record["view"] = with_outlines(record["view"], outlines, None)
