"""The default model through `predict`, on movies unlike the one that it was trained on."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import mitoflow
from mitoflow.assays.divisions import simulation
from mitoflow.assays.divisions.clips import Clip
from mitoflow.assays.divisions.events import SAME_PLACE, Extent, tally
from mitoflow.assays.divisions.settings import SimulationSettings
from mitoflow.assays.divisions.synthetic.movies import Mark, simulated_movie
from mitoflow.assays.divisions.synthetic.optics import KINDS
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.matching import Tally
from mitoflow.imaging.resample import resize, scaled_shape
from pipelines import hacat

ZOOMS = (0.5, 1, 2)
MOVIES_OF_A_KIND = 8
INTERVAL = 12  # minutes; neither `cetres` nor `mda-colour` records its own


def zoomed(frames: Array, zoom: float) -> Array:
    return np.stack([resize(frame, scaled_shape(frame.shape, zoom)) for frame in frames])


def predicted(model: Path, frames: Array, **options: Any) -> tuple[Array, dict[str, Any]]:
    """The events as (N, 3), and the movie's row; neither if it asks for a diameter."""
    try:
        tables = mitoflow.predict("divisions", frames, model=model, **options)
    except MitoflowError as error:
        if "--diameter" not in str(error):
            raise
        return np.zeros((0, 3)), {}
    events = tables["divisions"][["frame", "x", "y"]].to_numpy(float)
    return events, tables["fields"].iloc[0].to_dict()


def at_each_size(
    model: Path, frames: Array, labels: Array | None, extent: Extent, interval: float
) -> dict[str, Any]:
    """The diameter is given in px of the movie as it is, and is None for a refusal."""
    scores = {}
    for zoom in ZOOMS:
        events, row = predicted(model, zoomed(frames, zoom), interval=interval)
        scores[f"{zoom} times the size"] = {"diameter": row["diameter"] / zoom if row else None} | (
            {} if labels is None else tally(labels, events / [1, zoom, zoom], extent).scores()
        )
    return scores


def unseen_movies(model: Path, raw: Path) -> dict[str, Any]:
    colony = hacat.frames(raw / "hacat", "PhC")
    # Every call counts here, at the border and the ends too.
    whole = _Unblinded(range(len(colony)), colony.shape[1:], 24 * hacat.REACH / SAME_PLACE)
    paths = sorted((raw / "mda-colour").rglob("*.jpg"))
    clip = np.stack([cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths])  # type: ignore[type-var]
    return {
        "hacat": at_each_size(model, colony, hacat.DIVISIONS, whole, hacat.INTERVAL),
        "mda-colour": at_each_size(model, clip, None, whole, INTERVAL),
    }


class _Unblinded(Extent):
    def holds(self, points: Array) -> Array:
        return np.ones(len(points), bool)


def simulated_movies(model: Path) -> dict[str, Any]:
    """The starter movie, of a simulator that training never uses, and new draws of each optics."""
    settings = SimulationSettings()
    starter = simulation.culture(np.random.default_rng(settings.seed), settings.frames)
    events, _ = predicted(model, starter.frames, interval=simulation.INTERVAL)
    extent = Extent(range(settings.frames), starter.frames.shape[1:])
    scores = {"starter": tally(starter.points, events, extent).scores()}
    for kind in KINDS:
        total, refused = Tally(), 0
        for number in range(MOVIES_OF_A_KIND):
            random = np.random.default_rng([*b"test", *kind.encode(), number])
            movie = simulated_movie(random, 24, 256, chance=0.012, optics=kind)
            events, row = predicted(model, movie.frames, interval=INTERVAL)
            labels = movie.marks[movie.marks[:, 3] == Mark.DIVISION]
            total += tally(labels, events, Extent(range(24), (256, 256)))
            refused += not row
        scores[kind] = total.scores() | {"refused": refused}
    return scores


def other_cameras(model: Path, test: Clip) -> dict[str, Any]:
    """The test frames as other cameras and stages would give them."""
    frames = np.stack([frame[..., 0] for frame in test.movie.frames(test.extent.frames)])
    extent = replace(test.extent, frames=range(len(frames)))
    labels = test.divisions[:, :3] - [test.extent.frames.start, 0, 0]
    random = np.random.default_rng(0)
    lamp = random.uniform(0.6, 1.1, (len(frames), 1, 1))
    changed = {
        "16 bits, with an offset": frames.astype(np.uint16) * 37 + 500,
        "gamma 0.7": (255 * (frames / 255) ** 0.7).astype(np.uint8),
        "noise of 3 levels": random.normal(frames, 3).clip(0, 255).astype(np.uint8),
        "a flickering lamp": (frames * lamp).clip(0, 255).astype(np.uint8),
    }
    scores = at_each_size(model, frames, labels, extent, INTERVAL)
    for name, movie in changed.items():
        scores[name] = tally(labels, predicted(model, movie, interval=INTERVAL)[0], extent).scores()

    def rate(movie: Array) -> float:
        return float(predicted(model, movie, interval=INTERVAL)[1]["division_rate"])

    shifts = random.normal(0, 10, (len(frames), 2)).round().astype(int)
    shaken = np.stack([np.roll(f, shift, (0, 1)) for f, shift in zip(frames, shifts, strict=True)])
    darkened = frames.copy()
    darkened[11:14] = 2
    steady = rate(frames)
    return scores | {
        "rate over the steady movie's": {
            "jitter of 10 px": rate(shaken) / steady,
            "three dark frames": rate(darkened) / steady,
        }
    }
