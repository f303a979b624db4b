"""Candidates with their patches and targets: what every method trains and validates on."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.divisions.clips import Clip, read_clip
from mitoflow.assays.divisions.events import ON_THE_CELL, UNSURE, Extent
from mitoflow.assays.divisions.settings import PatchSettings
from mitoflow.assays.divisions.windows import Viewer, surroundings, to_movie, to_working
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.results.workers import usable_cores
from mitoflow.storage import read_arrays, read_json, write_arrays, write_json

CLIP, FRAME, X, Y, BRIGHTNESS, TARGET, LABELLED = range(7)  # the columns of `Examples.rows`


@dataclass(frozen=True)
class Examples:
    rows: Array  # the labelled points, and the candidates
    patches: Array
    clips: list[tuple[Extent, Array]]  # with their divisions
    minutes: float | None

    @property
    def candidates(self) -> Array:
        return self.rows[:, LABELLED] == 0

    def where(self, target: int) -> Array:
        return np.flatnonzero(self.rows[:, TARGET] == target)


def clip_examples(clip: Clip, viewer: Viewer, number: int = 0) -> Iterator[tuple[Array, Array]]:
    """For each frame, its rows and their patches."""
    extent = clip.extent
    stream = surroundings(
        clip.movie, extent.frames, viewer, extent.diameter, extent.step, usable_cores()
    )
    for around in stream:
        found, marked = around.seen.candidates, clip.points[clip.points[:, 0] == around.number]
        rows = np.zeros((len(found) + len(marked), 7))
        rows[:, [CLIP, FRAME]] = number, around.number
        rows[:, X : Y + 1] = np.vstack([to_movie(found[:, :2], extent.diameter), marked[:, 1:3]])
        rows[: len(found), BRIGHTNESS] = found[:, 2]
        rows[: len(found), TARGET] = targets_of(rows[: len(found), FRAME:], clip.possible, extent)
        rows[len(found) :, TARGET], rows[len(found) :, LABELLED] = marked[:, 3], 1
        places = to_working(rows[:, X : Y + 1], extent.diameter)
        yield rows, viewer.patches(around.window(extent.step), places)


def targets_of(points: Array, possible: Array, extent: Extent) -> Array:
    """For each of `points`, (N, 3 or more): 1 for a division, 0 for none, or `UNSURE`."""
    # Where labels are missing, at the border and the ends, nothing is known to be a negative.
    targets = np.where(extent.holds(points), 0, UNSURE)
    targets[extent.near(points, possible, 2)[:, 0]] = UNSURE
    divisions = possible[possible[:, 3] == 1]
    pairs = extent.near(points, divisions, 1, ON_THE_CELL)
    targets[pairs[points[pairs[:, 0], 0] <= divisions[pairs[:, 1], 0], 0]] = 1
    return targets


def write_examples(
    manifest: pd.DataFrame, viewer: Viewer, settings: PatchSettings, out: Path
) -> None:
    for split in ("train", "validation"):
        clips = [read_clip(row) for row in manifest[manifest["split"] == split].to_dict("records")]
        if not sum(len(clip.divisions) for clip in clips):
            raise MitoflowError(f"no division is labelled in the {split} frames")
        random, held = np.random.default_rng(0), []
        for number, clip in enumerate(clips):
            for rows, patches in clip_examples(clip, viewer, number):
                # The brighter a candidate, the likelier it is to be kept, and to fool a model.
                worth = rows[:, BRIGHTNESS] ** 3 / random.exponential(size=len(rows))
                worth[(rows[:, TARGET] == 1) | (rows[:, LABELLED] == 1)] = np.inf
                held.append((rows, patches, worth))
                if sum(len(part[0]) for part in held[1:]) > settings.most_negatives:
                    held = [_best(held, settings.most_negatives)]
        rows, patches, _ = _best(held, settings.most_negatives)
        write_arrays(out / f"{split}.npz", rows=rows, patches=patches)
        write_json(out / f"{split}.json", [_described(clip) for clip in clips], None)


def _best(parts: list[Any], negatives: int) -> tuple[Array, Array, Array]:
    rows, patches, worth = map(np.concatenate, zip(*parts, strict=True))
    kept = np.sort(np.argsort(-worth, kind="stable")[: np.isinf(worth).sum() + negatives])
    return rows[kept], patches[kept], worth[kept]


def _described(clip: Clip) -> dict[str, Any]:
    extent = clip.extent
    return {
        "frames": [extent.frames.start, extent.frames.stop],
        "extent": [extent.shape, extent.diameter, extent.step],
        "minutes": clip.interval and clip.interval * extent.step,
        "divisions": clip.possible.tolist(),
    }


def read_examples(folder: Path, split: str) -> Examples:
    arrays, described = read_arrays(folder / f"{split}.npz"), read_json(folder / f"{split}.json")
    clips = [
        (Extent(range(*clip["frames"]), *clip["extent"]), np.reshape(clip["divisions"], (-1, 4)))
        for clip in described
    ]
    minutes = [clip["minutes"] for clip in described if clip["minutes"]]
    typical = float(np.median(minutes)) if minutes else None
    return Examples(arrays["rows"], arrays["patches"], clips, typical)
