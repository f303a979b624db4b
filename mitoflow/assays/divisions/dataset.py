"""The manifest of labelled movies: blocks of time, with gaps so that no division is in two."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from mitoflow.assays.divisions import clips
from mitoflow.assays.divisions.contrast import levelled
from mitoflow.assays.divisions.settings import ClipChecks
from mitoflow.assays.divisions.windows import AFTER
from mitoflow.datasets.manifest import Rule, declared_split
from mitoflow.errors import MitoflowError
from mitoflow.storage import value_hash

SHORTEST_BLOCK = 8  # steps
LONGEST_INTERVAL = 31.0  # minutes


def scan(folder: Path, settings: ClipChecks) -> list[dict[str, Any]]:
    rows = []
    for movie in clips.movie_folders(folder):
        name = movie.relative_to(folder.parent).as_posix()
        try:
            whole = clips.whole_clip(movie)
            for split, frames in _blocks(whole, movie, folder, settings).items():
                item = f"{name}/{frames.start}-{frames.stop - 1}"
                place = {"movie": name, "start": frames.start, "stop": frames.stop}
                row = {"item": item, "group": item, "split": split, "fault": ""}
                rows.append(row | place | _metadata(clips.part_of(whole, frames)))
        except MitoflowError as error:
            rows.append({"item": name, "group": name, "split": "", "fault": str(error)})
    return rows


def _blocks(clip: clips.Clip, movie: Path, dataset: Path, settings: ClipChecks) -> dict[str, range]:
    """By place in time, so that one movie serves all three splits and no other movie moves them."""
    if movie.name == clips.CETRES:
        first, blocks = clips.CETRES_FIRST, clips.CETRES_BLOCKS
        return {split: range(a - first, b + 1 - first) for split, (a, b) in blocks.items()}
    length, step = len(clip.movie), clip.extent.step
    gap = AFTER * step
    tested, validated = (
        round((length - 2 * gap) * share)
        for share in (settings.test_share, settings.validation_share)
    )
    if (split := declared_split(movie, dataset)) or min(tested, validated) < SHORTEST_BLOCK * step:
        return {split or "train": range(length)}
    trained = length - tested - validated - 2 * gap
    return {
        "train": range(trained),
        "validation": range(trained + gap, trained + gap + validated),
        "test": range(length - tested, length),
    }


def _metadata(clip: clips.Clip) -> dict[str, Any]:
    extent, digest, frozen, before = clip.extent, hashlib.sha256(), 0, None
    parts = []  # a block that is cut elsewhere still shares frames with this one
    for frame in clip.movie.frames(extent.frames):
        parts.append(hashlib.sha256(frame[::4, ::4].astype(np.float32).tobytes()).hexdigest()[:16])
        digest.update(np.ascontiguousarray(frame).data)
        frozen += before is not None and np.array_equal(frame, before)
        before = frame
    twins = extent.near(clip.divisions, clip.divisions, 2, 6)
    return {
        "content_hash": digest.hexdigest(),
        "files_hash": value_hash(
            digest.hexdigest(), clip.points.tolist(), extent.diameter, clip.interval
        ),
        "parts": parts,
        "frames": len(extent.frames),
        "interval": clip.interval,
        "frozen": round(frozen / len(extent.frames), 3),
        "covered": round(float(levelled(frame, extent.diameter).covered.mean()), 3),
        "doubled": round((len(twins) - len(clip.divisions)) / max(1, len(clip.divisions)), 3),
        "count_division": len(clip.divisions),
    }


def rules(settings: ClipChecks) -> list[Rule]:
    return [
        Rule("frames", "the movie is too short to contain a division", low=SHORTEST_BLOCK),
        Rule("interval", "the frames are too many minutes apart", high=LONGEST_INTERVAL),
        Rule("frozen", "many frames are duplicates of the previous one", high=0.2),
        Rule("covered", "no cells can be seen", low=0.002),
        Rule("doubled", "divisions are marked in several frames each; mark one", high=0.3),
    ]
