"""Planning a screen of 100,000 files, which should take under 20 s.

The baseline only opens each file with tifffile.
"""

import io
from itertools import islice, product
from typing import TYPE_CHECKING

import numpy as np
import tifffile

from benchmarks.timing import in_python, row

if TYPE_CHECKING:
    from benchmarks.run import Bench

FILES = 100_000
PLAN = (
    "from mitoflow.inputs.discovery import discover;"
    "from mitoflow.inputs.selection import Selection;"
    "found = discover([sys.argv[1]], Selection(dna=sys.argv[2] or None));"
    "assert len(found.sources) == int(sys.argv[3]) and not found.failures"
)
OPEN = (
    "import pathlib, tifffile;"
    "[tifffile.TiffFile(path).close() for path in pathlib.Path(sys.argv[1]).rglob('*.tif')]"
)
# A name from its plate, row, column, site and channel; --dna; and the files of a field.
LAYOUTS = {
    "Harmony": ("plate {0}/Images/r{1:02}c{2:02}f{3:02}p01-ch{4}sk1fk1fl1.tif", "1", 4),
    "hand-named": ("drug {0}/dish{1}-{2}_field{3}_{5}.tif", "", 4),
    "numbered": ("img_{0}{1:02}{2:02}{3:02}{4}.tif", "", 1),
}
STAINS = ("", "DAPI", "GFP", "Ki67", "actin")


def run(bench: "Bench") -> None:
    image = io.BytesIO()
    tifffile.imwrite(image, np.zeros((16, 16), np.uint16))
    for layout, (pattern, dna, channels) in LAYOUTS.items():
        places = product(range(1, 9), range(1, 17), range(1, 25), range(1, 10), range(1, 5))
        for place in islice(places, FILES):
            path = bench.work / layout / pattern.format(*place, STAINS[place[-1]])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(image.getvalue())
        ours = in_python(PLAN, bench.work / layout, dna, FILES // channels)
        baseline = in_python(OPEN, bench.work / layout)
        row(f"plan {FILES:,} files, {layout}", ours, "opening each", baseline)
