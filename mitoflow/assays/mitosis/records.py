"""Tracked cells as a record: stages, lineages and mitoses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from mitoflow.assays.mitosis.mitoses import mitoses
from mitoflow.assays.mitosis.tracker import Tracked
from mitoflow.assays.mitosis.tracking import DNA, FRAME, X, Y
from mitoflow.results.records import Record, Row, columns_of

STAGE_COLUMNS = ("track", "frame", "stage", "probability", "field", "x", "y", "minutes")
LABEL_COLUMNS = ("field", "track", "parent", "frame", "x", "y", "stage")
LINEAGE_COLUMNS = ("field", "track", "parent", "lineage", "first_frame", "last_frame")
AROUND = 3  # frames of a film strip before a mitosis, and after


def mitosis_columns(names: Sequence[str]) -> list[str]:
    times = [f"{name}_{unit}" for unit in ("frames", "minutes") for name in names[1:]]
    first = ["track", "start", "end", "fate", "censored", "field", "x", "y", "start_seen"]
    return [*first, "daughters", "frames", "minutes", *times]


def as_record(tracked: Tracked, found: list[Row], interval: float | None) -> Record:
    return {
        "stages": columns_of(_stage_rows(tracked, interval), [*STAGE_COLUMNS, "parent"]),
        "lineages": columns_of(_lineage_rows(tracked), LINEAGE_COLUMNS),
        "mitoses": columns_of(found, [*mitosis_columns(tracked.names), "frame"]),
        "frames": tracked.length,
        "interval": interval,
        "diameter": tracked.diameter,
    }


def _stage_rows(tracked: Tracked, interval: float | None) -> Iterator[Row]:
    tracks = zip(tracked.tracks, tracked.stages, tracked.reported(), strict=True)
    for number, (track, decoded, reported) in enumerate(tracks, 1):
        likelihoods = (
            np.asarray(track.probabilities)[np.arange(len(decoded)), decoded].round(4).tolist()
        )
        places = tracked.nuclei[track.rows, : Y + 1].round(1).tolist()
        for (frame, x, y), stage, probability in zip(places, reported, likelihoods, strict=True):
            yield {
                "track": number,
                "parent": int(track.parent) + 1 or None,
                "frame": int(frame),
                "x": x,
                "y": y,
                "stage": tracked.names[stage],
                "probability": probability,
                "minutes": interval and frame * interval,
            }


def _lineage_rows(tracked: Tracked) -> Iterator[Row]:
    roots: list[int] = []
    for number, track in enumerate(tracked.tracks, 1):
        roots.append(roots[track.parent] if track.parent >= 0 else number)
        first, last = tracked.nuclei[track.rows[[0, -1]], FRAME].astype(int).tolist()
        values = number, int(track.parent) + 1 or None, roots[-1], first, last
        yield dict(zip(LINEAGE_COLUMNS[1:], values, strict=True))


def mitosis_rows(tracked: Tracked, interval: float | None) -> Iterator[Row]:
    """Each also has the `rows` and `stages` of its film strip."""
    daughters, step, tracks = defaultdict(list), interval or np.nan, tracked.tracks
    for index, track in enumerate(tracks):
        daughters[track.parent].append(index)
    for index, track in enumerate(tracks):
        longest = sorted(daughters[index], key=lambda daughter: -len(tracks[daughter].rows))[:1]
        rows = np.concatenate([tracks[member].rows for member in (index, *longest)])
        stages = np.concatenate([tracked.stages[member] for member in (index, *longest)])
        frames, dna = tracked.nuclei[rows, FRAME].astype(int), tracked.nuclei[rows, DNA]
        found = mitoses(frames, stages, dna, len(track.rows), tracked.names, tracked.length)
        for mitosis in found:
            shown = slice(max(0, mitosis.first - AROUND), mitosis.stop + AROUND + 1)
            x, y = tracked.nuclei[rows[mitosis.first], X : Y + 1].round(1).tolist()
            parted = mitosis is found[-1] and mitosis.fate == "divided"
            length = mitosis.end - mitosis.start
            yield (
                vars(mitosis)
                | {"censored": mitosis.censored, "frame": mitosis.start, "x": x, "y": y}
                | {"track": index + 1, "rows": rows[shown], "stages": stages[shown]}
                | {"daughters": len(daughters[index]) if parted else 0}
                | {"frames": length, "minutes": length * step}
                | {f"{name}_frames": spent for name, spent in mitosis.frames_in.items()}
                | {f"{name}_minutes": spent * step for name, spent in mitosis.frames_in.items()}
            )
