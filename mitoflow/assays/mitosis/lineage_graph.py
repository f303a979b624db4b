"""A movie's lineages in the Graph Exchange File Format, which napari and other trackers open."""

from pathlib import Path

import numpy as np

from mitoflow.results.records import Record
from mitoflow.startup import importing


def write_geff(path: Path, record: Record, stage_names: list[str]) -> None:
    """A node for each row of `stages.csv`, in pixels and frames."""
    with importing():
        from geff.core_io import write_arrays
        from geff_spec import Axis, DisplayHint, GeffMetadata

    stages, lineages = record["stages"], record["lineages"]
    tracks = np.array(stages["track"], np.int64)
    # The rows run track by track, and the tracks are numbered from 1.
    bounds = np.searchsorted(tracks, np.arange(len(lineages["track"]) + 1), "right")
    within = np.flatnonzero(np.diff(tracks) == 0)
    births = [
        (bounds[parent] - 1, bounds[track - 1])
        for track, parent in zip(lineages["track"], lineages["parent"], strict=True)
        if parent
    ]
    edges = np.vstack([np.column_stack([within, within + 1]), np.array(births, int).reshape(-1, 2)])
    values = {
        "t": np.array(stages["frame"], np.int64),
        "y": np.array(stages["y"], float),
        "x": np.array(stages["x"], float),
        "track_id": tracks,
        "lineage_id": np.array(lineages["lineage"], np.int64)[tracks - 1],
        "stage": np.array(list(map(stage_names.index, stages["stage"])), np.int64),
    }
    scaled = {"scale": record["interval"], "scaled_unit": "minute"} if record["interval"] else {}
    metadata = GeffMetadata(
        directed=True,
        axes=[
            Axis(name="t", type="time", unit="frame", **scaled),
            *(Axis(name=name, type="space", unit="pixel") for name in "yx"),
        ],
        node_props_metadata={},
        edge_props_metadata={},
        track_node_props={"tracklet": "track_id", "lineage": "lineage_id"},
        display_hints=DisplayHint(display_horizontal="x", display_vertical="y", display_time="t"),
        extra={"mitoflow": {"stages": stage_names}},
    )
    write_arrays(
        path,
        np.arange(1, len(tracks) + 1, dtype=np.uint64),
        {name: {"values": column, "missing": None} for name, column in values.items()},
        edges.astype(np.uint64) + 1,
        {},
        metadata,
    )
