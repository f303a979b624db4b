"""A model on movies that it never saw, with no option but the interval."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import mitoflow
from mitoflow.assays.mitosis.stages import SIX
from mitoflow.imaging import Array
from mitoflow.imaging.markers import read_markers
from mitoflow.imaging.resample import resize, scaled_shape, squares
from pipelines import hacat

Tables = Mapping[str, pd.DataFrame]
CROP, AROUND = 96, 12  # px; frames on either side of a division
COUNTERS = dict(enumerate([*SIX[:5], *SIX[4:]], 1))  # early and late anaphase are two


def predicted(images: Any, model: Path | None, interval: float, crops: bool = False) -> Tables:
    return mitoflow.predict("mitosis", images, model=model, interval=interval, crops=crops)


def against_labels(tables: Tables, zoom: float = 1, every: int = 1) -> dict[str, Any]:
    """Divisions, one to one within 45 px and a frame. Any other mitosis that ended is false."""
    mitoses = tables["mitoses"]
    divided = mitoses[mitoses["fate"] == "divided"]
    calls = divided[["end", "x", "y"]].to_numpy(float) / [1, zoom, zoom]
    labels = np.column_stack([np.ceil(hacat.DIVISIONS[:, 0] / every), hacat.DIVISIONS[:, 1:]])
    apart = calls[:, None] - labels
    close = (np.abs(apart[..., 0]) <= 1) & (np.hypot(apart[..., 1], apart[..., 2]) <= hacat.REACH)
    found = int(close[linear_sum_assignment(close, maximize=True)].sum())
    return {
        "found": found,
        "false": int(mitoses["fate"].isin(["divided", "slipped", "died"]).sum()) - found,
        "not_ended": int(mitoses["fate"].isin(["lost", "unfinished"]).sum()),
        "interphase": float((tables["stages"]["stage"] == SIX[0]).mean()),
        "median_minutes": float(tables["durations"]["median_minutes"][0]),
        "diameter": float(tables["fields"]["diameter"][0]),
    }


def zoomed(frames: Array, zoom: float) -> Array:
    return np.array([resize(frame, scaled_shape(frame.shape, zoom)) for frame in frames])


def nuisances(frames: Array) -> dict[str, Callable[[], Array]]:
    random, floor = np.random.default_rng(0), np.quantile(frames, 0.2)
    signal = frames - floor
    bright = np.quantile(signal[signal > signal.max() / 10], 0.5)
    times = np.arange(len(frames))[:, None, None]

    def shaken(frame: Array) -> Array:
        shift = np.column_stack([np.eye(2), random.normal(0, 8, 2)])
        return cv2.warpAffine(frame, shift, frame.shape[::-1], borderMode=cv2.BORDER_REPLICATE)

    return {
        "bleached_to_a_fifth": lambda: floor + signal * 0.2 ** (times / len(frames)),
        "noise_of_a_fifth": lambda: frames + random.normal(0, bright / 5, frames.shape),
        "jitter_of_8_px": lambda: np.array([shaken(frame) for frame in frames]),
        "three_dark_frames": lambda: np.where(np.isin(times, (60, 61, 62)), floor, frames),
    }


def lineage_stacks(frames: Array, tables: Tables) -> list[tuple[Array, int]]:
    """Around each labelled division, and the frame of it; then of each track that rests, with −1.

    The crops follow the tracks of the whole movie, and a nucleus fills half of them.
    """
    stages, lineages = tables["stages"], tables["lineages"].set_index("track")
    side, background = round(2 * tables["fields"]["diameter"][0]), np.quantile(frames, 0.2)

    def stack(rows: pd.DataFrame) -> Array:
        places = zip(rows["frame"], rows[["x", "y"]].to_numpy()[:, None], strict=True)
        cut = [squares(frames[number], centre, side, background)[0] for number, centre in places]
        return np.array([resize(crop, (CROP, CROP)) for crop in cut])

    stacks = []
    for frame, x, y in hacat.DIVISIONS:
        # A label lies between the daughters, where a resting neighbour may be nearer than either.
        shown = stages[stages["frame"] == frame]
        away = np.hypot(shown["x"] - x, shown["y"] - y) + hacat.REACH * (shown["stage"] == SIX[0])
        track = shown["track"][away.idxmin()]
        daughters = lineages.index[lineages["parent"] == track][:1]
        rows = stages[stages["track"].isin([lineages["parent"][track], track, *daughters])]
        rows = rows[(rows["frame"] - frame).abs() <= AROUND].sort_values("frame")
        stacks.append((stack(rows), int((rows["frame"] < frame).sum())))
    for _, rows in stages.groupby("track"):
        apart = rows[["frame", "x", "y"]].to_numpy()[:, None] - hacat.DIVISIONS
        near = (np.abs(apart[..., 0]) <= 4) & (np.hypot(apart[..., 1], apart[..., 2]) < hacat.REACH)
        if len(resting := rows[~near.any(1)]) > 2 * AROUND:
            stacks.append((stack(resting), -1))
    return stacks


def as_crops(frames: Array, tables: Tables, model: Path | None) -> dict[str, Any]:
    stacks = lineage_stacks(frames, tables)
    found = predicted([stack for stack, _ in stacks], model, hacat.INTERVAL, crops=True)
    ends = dict(zip(found["fields"]["field"], (end for _, end in stacks), strict=True))
    mitoses = found["mitoses"]
    labelled = mitoses["field"].map(ends)
    right = (labelled >= 0) & ((mitoses["end"] - labelled).abs() <= 1)
    hits = mitoses["field"][right & (mitoses["fate"] == "divided")].nunique()
    return {
        "stacks": len(stacks),
        "found": hits,
        "false": len(mitoses) - hits,
        "interphase": float((found["stages"]["stage"] == SIX[0]).mean()),
        "diameter": float(found["fields"]["diameter"][0]),
    }


def on_hacat(dataset: Path, model: Path | None) -> dict[str, Any]:
    frames = hacat.frames(dataset, "G")
    whole = predicted(frames, model, hacat.INTERVAL)
    results = {"as_recorded": against_labels(whole), "crops": as_crops(frames, whole, model)}
    for name, zoom in (("half_size", 0.5), ("twice_the_size", 2)):
        results[name] = against_labels(predicted(zoomed(frames, zoom), model, hacat.INTERVAL), zoom)
    sparse = predicted(frames[::2], model, 2 * hacat.INTERVAL)
    results["every_other_frame"] = against_labels(sparse, every=2)
    for name, spoiled in nuisances(frames).items():
        results[name] = against_labels(predicted(spoiled(), model, hacat.INTERVAL))
    return results


def on_h2b_movie(dataset: Path, model: Path | None) -> dict[str, Any]:
    tables = predicted(dataset / "images", model, 4.6)
    stages, calls = tables["stages"], []
    for marker in read_markers(next(dataset.rglob("*P0037*.xml"))):
        if len(shown := stages[stages["frame"] == marker.frame]):
            apart = np.hypot(shown["x"] - marker.x, shown["y"] - marker.y)
            call = shown["stage"][apart.idxmin()] if apart.min() < 30 else "missed"
            calls.append(f"{COUNTERS[marker.counter]} as {call}")
    return {
        "points": pd.Series(calls).value_counts().sort_index().to_dict(),
        "interphase": float((stages["stage"] == SIX[0]).mean()),
        "fates": tables["mitoses"]["fate"].value_counts().to_dict(),
    }
