"""What a field costs the machine that gives the command, when a cluster analyses it.

One drawn field is analysed, and the workers give its results again for every file. So the figures
are those of planning, hashing, keeping the files, and writing the tables and the report.
"""

import json
import os
import resource
import subprocess
import sys
import time
from dataclasses import replace
from itertools import count, islice, product
from pathlib import Path
from string import ascii_uppercase
from typing import TYPE_CHECKING

import mitoflow
from mitoflow.assays.micronuclei.predict import Predictor
from mitoflow.inputs.source import Source
from mitoflow.mlops.prediction import requested
from mitoflow.results.analysis import Analysed, Hooks, Plan
from mitoflow.results.engine import run_into

if TYPE_CHECKING:
    from benchmarks.run import Bench

FIELDS, SIDE, DIAMETER, SITES = 300, 1080, 30, 4
WELLS = [f"{row}{column:02}" for row in ascii_uppercase[:16] for column in range(1, 25)]


class Repeating(Predictor):
    first: tuple[Analysed, dict[str, bytes]] | None = None

    def analyse(self, source: Source, plan: Plan, hooks: Hooks) -> Analysed:
        if not self.first:
            pictures: dict[str, bytes] = {}
            self.first = super().analyse(source, plan, Hooks(pictures.__setitem__)), pictures
        assert hooks.keep_picture
        for name, picture in self.first[1].items():
            hooks.keep_picture(name, picture)
        return self.first[0]


def plates(image: Path, fields: int) -> Path:
    """A sample sheet of 384-well plates, whose first two columns are the control."""
    (folder := image.parent / str(fields)).mkdir()
    places = ((plate, *place) for plate in count(1) for place in product(WELLS, range(SITES)))
    lines = ["image,condition,plate,well"]
    for plate, well, site in islice(places, fields):
        os.link(image, folder / (name := f"plate{plate}_{well}_s{site + 1}.tif"))
        lines.append(f"{name},{'DMSO' if int(well[1:]) < 3 else 'drug'},{plate},{well}")
    (sheet := folder / "samples.csv").write_text("\n".join(lines))
    return sheet


def drive(sheet: Path) -> tuple[float, float]:
    """This process's seconds of CPU and peak megabytes; Ray's own processes are not in them."""
    model, options = mitoflow.load_model("micronuclei"), {"control": "DMSO", "diameter": DIAMETER}
    with requested(model, [sheet], options, {}, "local") as request:
        run_into(sheet.parent / "out", replace(request, analyser=Repeating))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time(), peak / (1e6 if sys.platform == "darwin" else 1e3)


def run(bench: "Bench") -> None:
    from benchmarks.timing import Timing, row
    from tests.drawing import draw_field, save

    image, measured = save(bench.work / "field.tif", draw_field(0, (SIDE, SIDE)).image), []
    for fields in (FIELDS, 10 * FIELDS):
        # A child's peak memory starts from its parent's, so a small process starts it.
        command = "sh", "-c", '"$0" -P "$@"; :', sys.executable, __file__, plates(image, fields)
        measured.append(Timing(*json.loads(subprocess.check_output(command))))
    few, many = measured
    assert few.megabytes and many.megabytes
    row(f"its CPU for {10 * FIELDS:,} fields", many, f"{FIELDS}, in {few.megabytes:.0f} MB", few)
    seconds, megabytes = many.seconds - few.seconds, many.megabytes - few.megabytes
    print(
        f"\nEach further field takes {1000 * seconds / (9 * FIELDS):.1f} ms "
        f"and {1000 * megabytes / (9 * FIELDS):.1f} kB."
    )


if __name__ == "__main__":
    print(json.dumps(drive(Path(sys.argv[1]))))
