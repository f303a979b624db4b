"""Each assay through the command and the Python function, at two sizes.

The baseline is a process that only decodes the same input, on one core.
"""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
import pandas as pd

from benchmarks.models import model_folder
from benchmarks.timing import in_python, into_fresh, row, timed
from mitoflow.assays.cell_cycle import simulation as cell_cycle
from mitoflow.assays.morphology import simulation as morphology
from mitoflow.datasets.catalogue import CATALOGUE, fetch

if TYPE_CHECKING:
    from benchmarks.run import Bench

DECODE = (
    "import cv2, pathlib, tifffile; [tifffile.imread(p).size if p.suffix == '.tif' "
    "else cv2.imread(str(p), -1).size for p in pathlib.Path(sys.argv[1]).iterdir()]"
)
COUNT = "import mitoflow; mitoflow.count(sys.argv[2], model=sys.argv[3])"
PREDICT = "import mitoflow; mitoflow.predict(*sys.argv[1:3], model=sys.argv[3])"
Sources = Callable[[Path], list[Path]]


def public(name: str, pattern: str) -> Sources:
    def sources(work: Path) -> list[Path]:
        fetch(CATALOGUE[name], work / name)
        found = sorted((work / name).glob(pattern))
        return found + found[-2:0:-1]  # there and back, so that a movie has no jump

    return sources


def cell_cycle_fields(work: Path) -> list[Path]:
    paths = [work / f"field{seed}.tif" for seed in range(4)]
    for seed, path in enumerate(paths, 100):
        cell_cycle.write_field(path, cell_cycle.draw_field(np.random.default_rng(seed), across=16))
    return paths


def morphology_images(work: Path) -> list[Path]:
    paths, random = [work / f"image{seed}.png" for seed in range(4)], np.random.default_rng(100)
    for path in paths:
        drawn = [[morphology.draw_image(random).image for _ in range(2)] for _ in range(2)]
        cv2.imwrite(str(path), np.block(drawn))
    return paths


# Where the files come from; what they are; a small number of them, and a large one.
INPUTS: dict[str, tuple[Sources, str, int, int]] = {
    "micronuclei": (public("lincs", "**/*ch1*.png"), "fields", 1, 240),
    "divisions": (public("cetres", "data/cetres.b/*"), "frames", 10, 200),
    "mitosis": (public("h2b-movie", "images/**/*.tif"), "frames", 10, 100),
    "cell_cycle": (cell_cycle_fields, "simulated fields", 1, 40),
    "morphology": (morphology_images, "simulated images", 1, 20),
}


def linked(folder: Path, sources: Sequence[Path], count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        source = sources[number % len(sources)]
        os.link(source, folder / f"{number:04}{source.suffix}")
    return folder


def run(bench: "Bench") -> None:
    work = bench.work
    for assay, (make, units, *sizes) in INPUTS.items():
        model, sources = model_folder(assay, work), make(work)
        counts = assay == "micronuclei"
        for size in sizes:
            folder = linked(work / f"{assay}{size}", sources, size)
            reading, what = (
                in_python(DECODE, folder),
                f"{size:,} {units.removesuffix('s' * (size == 1))}",
            )
            command = ["count"] if counts else ["predict", assay]
            ours = into_fresh(work / "out", *command, folder, "--model", model)
            row(f"`{' '.join(command)}`, {what}", ours, "decoding", reading)
            if counts:
                again = in_python(
                    "import pandas; pandas.read_csv(sys.argv[1])", work / "out/nuclei.csv"
                )
                ours = timed("mitoflow", "report", work / "out")
                row("`report` on those", ours, "reading nuclei.csv", again)
            ours = in_python(COUNT if counts else PREDICT, assay, folder, model)
            row(f"`mitoflow.{command[0]}`, the same", ours, "decoding", reading)
    _tables(work, model)


def _tables(work: Path, model: Path) -> None:
    cells = pd.read_csv(work / "out/cells.csv").filter(regex="^(AreaShape|Intensity)_")
    for size in (500, 20_000):
        table = cells.sample(size, replace=True, random_state=0)
        table.assign(ImageNumber=np.arange(size) // 100).to_csv(path := work / "t.csv", index=False)
        ours = into_fresh(work / "out", "predict", "morphology", path, "--model", model)
        copying = in_python("import pandas; pandas.read_csv(sys.argv[1]).to_csv('copy.csv')", path)
        row(f"`predict morphology`, a table of {size:,} cells", ours, "a copy by pandas", copying)
