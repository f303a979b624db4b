"""The crops that the shipped model learns from, as labelled sequences of one frame each."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.labels.layouts import items
from mitoflow.assays.micronuclei.phenotype.crops import Crops
from mitoflow.assays.mitosis.layouts import Labelled, write_sequence
from mitoflow.assays.mitosis.wide_crops import DIAMETER
from mitoflow.datasets.manifest import hashed_split
from mitoflow.imaging.formats import open_scenes
from mitoflow.imaging.movie import Movie
from mitoflow.storage import fresh_folder, value_hash

HERE = Path(__file__).parent
RESTING = "Interphase Elongated Large Polylobed Grape Binuclear Folded Hole OutOfFocus"
STAGES = dict.fromkeys(RESTING.split(), "interphase")
STAGES |= dict.fromkeys(("Prometaphase", "MetaphaseAlignment", "ADCCM"), "prometaphase")
STAGES |= {"Metaphase": "metaphase", "Anaphase": "anaphase", "Apoptosis": "dead"}
WITH_MASKS = ("mnfinder", "bbbc039", "dsb2018")
NUCLEI_PER_FIELD = 45

Crop = tuple[str, str, str, str, Labelled]  # dataset, split, group, name


def staged_crops(raw: Path) -> Iterator[Crop]:
    for item in items(raw / "mitocheck"):
        path = item["image"]
        if stage := STAGES.get(path.parent.name):
            frames = np.array(list(Movie([open_scenes(path, "time")], 0).frames()))
            labelled = Labelled(frames, [stage], None, DIAMETER)
            name = f"{path.parent.name}_{path.stem}"
            yield "mitocheck-stages", item["split"], item["group"], name, labelled


def resting_crops(raw: Path) -> Iterator[Crop]:
    """Other stains and microscopes: nuclei that their masks and brightness show to be resting."""
    for dataset in WITH_MASKS:
        for item in items(raw / dataset):
            split = item["split"] or hashed_split(f"{dataset}/{item['group']}", 0.15, 0.25)
            if split == "test":
                continue
            field = value_hash(item["image"].relative_to(raw).as_posix())[:12]
            crops = Crops.of(
                pd.DataFrame([item | {"root": raw, "dataset": dataset}]), NUCLEI_PER_FIELD
            )
            for index in np.flatnonzero(np.isin(crops.kinds, ("plain", "dim"))):
                frames = crops.pixels[index, None].astype(np.float32)
                labelled = Labelled(frames, ["interphase"], None, DIAMETER)
                yield "resting", split, field, f"{field}_{index}", labelled


def main() -> None:
    raw, seen = HERE / "raw/micronuclei", set()
    folders = {n: fresh_folder(HERE / "raw/mitosis" / n) for n in ("mitocheck-stages", "resting")}
    for dataset, split, group, name, labelled in (*staged_crops(raw), *resting_crops(raw)):
        if (pixels := labelled.frames.tobytes()) not in seen:
            write_sequence(folders[dataset] / split / name, group, labelled)
        seen.add(pixels)


if __name__ == "__main__":
    main()
