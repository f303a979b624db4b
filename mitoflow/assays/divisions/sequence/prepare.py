"""Labelled movies, levelled and at the working scale."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.format import open_memmap

from mitoflow.assays.divisions.clips import Clip, read_clip
from mitoflow.assays.divisions.contrast import WORKING_DIAMETER
from mitoflow.assays.divisions.sequence.detector import FIRST_VIEWER
from mitoflow.assays.divisions.settings import PatchSettings
from mitoflow.assays.divisions.synthetic.movies import Mark
from mitoflow.assays.divisions.windows import surroundings, to_working
from mitoflow.imaging.resample import scaled_shape
from mitoflow.results.workers import usable_cores
from mitoflow.storage import write_json


def prepare(manifest: pd.DataFrame, settings: PatchSettings, out: Path) -> None:
    for split in ("train", "validation"):
        clips = [read_clip(row) for row in manifest[manifest["split"] == split].to_dict("records")]
        write_footage(clips, split, settings, out)


def write_footage(clips: list[Clip], split: str, settings: PatchSettings, out: Path) -> None:
    spots = -(-settings.most_negatives // max(1, len(clips)))
    described = [_written(clip, out / f"{split}-{n}.npy", spots) for n, clip in enumerate(clips)]
    write_json(out / f"{split}.json", described, None)


def _written(clip: Clip, path: Path, most_spots: int) -> dict[str, Any]:
    """Bright spots are marked as spread cells: they are what is likeliest to fool a network."""
    extent, offsets, found = clip.extent, [], []
    shape = len(extent.frames), *scaled_shape(extent.shape, 1 / extent.scale)
    frames = open_memmap(path, "w+", np.uint8, shape)
    stream = surroundings(
        clip.movie, extent.frames, FIRST_VIEWER, extent.diameter, 1, usable_cores()
    )
    for number, around in enumerate(stream):
        frames[number] = around.seen.frame.grey
        offsets.append(around.seen.offset.round(1).tolist())
        found.append(np.insert(around.seen.candidates, 0, number, axis=1))
    frames.flush()

    spots = np.concatenate(found)
    worth = spots[:, 3] ** 3 / np.random.default_rng(0).exponential(size=len(spots))
    spots = spots[np.sort(np.argsort(-worth, kind="stable")[:most_spots])]
    spots[:, 3] = Mark.SPREAD
    labelled = clip.points - [extent.frames.start, 0, 0, 0]
    labelled[:, 1:3] = to_working(labelled[:, 1:3], extent.diameter)
    return {
        "marks": np.insert(np.vstack([labelled, spots]), 4, WORKING_DIAMETER, axis=1).tolist(),
        "offsets": offsets,
        "lab": clip.lab,
        "step": extent.step,
        "scale": [*extent.shape, extent.diameter],
        "minutes": clip.interval and clip.interval * extent.step,
    }
