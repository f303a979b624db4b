"""Tracked cells as a record: stages, lineages and mitoses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from mitoflow.assays.mitosis.mitoses import Lineage, mitoses
from mitoflow.assays.mitosis.sightings import BORDER, DNA, FRAME, X, Y
from mitoflow.assays.mitosis.stages import living_stages
from mitoflow.assays.mitosis.tracker import Tracked
from mitoflow.imaging import Array
from mitoflow.results.records import Record, Row, columns_of

STAGE_COLUMNS = ("track", "frame", "stage", "probability", "field", "x", "y", "minutes")
LABEL_COLUMNS = ("field", "track", "parent", "frame", "x", "y", "stage")
LINEAGE_COLUMNS = ("field", "track", "parent", "lineage", "first_frame", "last_frame")
AROUND = 3  # frames of a film strip before a mitosis, and after
LONGEST_STRIP, STRIP_END = 13, 5
GLIMPSE = 3  # frames; a shorter mitosis out of nowhere is more likely a speck or a fragment


def mitosis_columns(names: Sequence[str]) -> list[str]:
    stages = living_stages(len(names))[1:]
    times = [f"{name}_{unit}" for unit in ("frames", "minutes") for name in stages]
    first = ["track", "start", "end", "fate", "censored", "field", "x", "y", "start_seen"]
    return [*first, "daughters", "frames", "minutes", *times, "score"]


def as_record(tracked: Tracked, found: list[Row], interval: float | None) -> Record:
    return {
        "stages": columns_of(_stage_rows(tracked, interval), [*STAGE_COLUMNS, "parent"]),
        "lineages": columns_of(_lineage_rows(tracked), LINEAGE_COLUMNS),
        "mitoses": columns_of(found, [*mitosis_columns(tracked.names), "frame"]),
        "strips": [[row["strip_frames"], row["strip_stages"]] for row in found],
        "dark_frames": tracked.dark,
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


def mitosis_rows(tracked: Tracked, interval: float | None) -> list[Row]:
    """In the order of their starts. Each also has the `rows` of its film strip."""
    daughters, step, tracks = defaultdict(list), interval or np.nan, tracked.tracks
    for index, track in enumerate(tracks):
        daughters[track.parent].append(index)
    lit = np.setdiff1d(np.arange(tracked.length), tracked.dark)
    found_rows = []
    for index, track in enumerate(tracks):
        if not (daughters[index] or tracked.stages[index].any()):
            continue
        longest = sorted(daughters[index], key=lambda daughter: -len(tracks[daughter].rows))[:1]
        members = [index, *longest]
        rows = np.concatenate([tracks[member].rows for member in members])
        lineage = Lineage(
            tracked.nuclei[rows, FRAME].astype(int),
            np.concatenate([tracked.stages[member] for member in members]),
            np.concatenate([np.asarray(tracks[member].probabilities) for member in members]),
            tracked.nuclei[rows, DNA],
            len(track.rows),
            tracked.nuclei[rows, BORDER] > 0,
        )
        found = mitoses(lineage, tracked.names, lit[-1])
        for mitosis in found:
            length = mitosis.end - mitosis.start
            glimpsed = not mitosis.start_seen and mitosis.start > lit[0] and length < GLIMPSE
            if glimpsed and not daughters[index]:
                continue
            shown = strip_places(
                max(0, mitosis.first - AROUND), mitosis.stop + AROUND + 1, len(rows)
            )
            x, y = tracked.nuclei[rows[min(mitosis.first, lineage.mothers - 1)], X : Y + 1].round(1)
            parted = mitosis is found[-1] and mitosis.fate == "divided"
            found_rows.append(
                vars(mitosis)
                | {"censored": mitosis.censored, "frame": mitosis.start}
                | {"track": index + 1, "x": float(x), "y": float(y), "rows": rows[shown]}
                | {"strip_frames": lineage.frames[shown].tolist()}
                | {"strip_stages": [tracked.names[stage] for stage in lineage.stages[shown]]}
                | {"daughters": len(daughters[index]) if parted else 0}
                | {"frames": length, "minutes": length * step}
                | {f"{name}_frames": spent for name, spent in mitosis.frames_in.items()}
                | {f"{name}_minutes": spent * step for name, spent in mitosis.frames_in.items()}
            )
    return sorted(found_rows, key=lambda row: row["start"])


def strip_places(first: int, stop: int, length: int) -> Array:
    """A long arrest shows its start and its end, and a few frames between."""
    places = np.arange(first, min(stop, length))
    if len(places) <= LONGEST_STRIP:
        return places
    middle = np.linspace(STRIP_END - 1, len(places) - STRIP_END - 1, 4).round().astype(int)[1:-1]
    return np.concatenate([places[:STRIP_END], places[middle], places[-STRIP_END - 1 :]])
