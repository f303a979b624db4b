"""Which files of a folder are the frames of one movie, and in what order."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from pathlib import Path
from statistics import median_low

from mitoflow.inputs.file_names import design_in_name, identity
from mitoflow.statistics.design import Design, well_name

ELAPSED = re.compile(r"(\d+)d_?(\d+)h(\d+)m")  # IncuCyte
DATED = re.compile(r"(\d{4})y(\d\d)m(\d\d)d_(\d\d)h(\d\d)m")
TIME_MARK = re.compile(r"(?<![a-z])(t|sk|time|timepoint|frame)[ _-]?$", re.IGNORECASE)
Z_MARK = re.compile(r"(?<![a-z])z[ _-]?$", re.IGNORECASE)


@dataclass(frozen=True)
class FrameFiles:
    """For each frame's number, the files of its Z planes."""

    name: str  # what the files' names share
    frames: dict[int, list[Path]]
    clock: bool  # the numbers are minutes

    @property
    def step(self) -> int:
        return median_low([b - a for a, b in pairwise(self.frames)] or [1])

    @property
    def first(self) -> Path:
        return next(iter(self.frames.values()))[0]

    @property
    def fault(self) -> str:
        longest = 1.5 * self.step
        for before, after in pairwise(self.frames):
            if after - before > longest:
                first, second = self.frames[before][0], self.frames[after][0]
                return f"a frame is missing between {first.name} and {second.name}"
        return ""


def movie_design(first: Path, last: Path, name: str) -> Design:
    if match := re.fullmatch(r"VID\d+_([A-P]\d\d?)_(\d+)", name):  # IncuCyte
        return {"well": well_name(match[1]), "site": match[2]}
    # What differs between frames is their number, however much it looks like a well.
    shared = design_in_name(last).items()
    return {k: v for k, v in design_in_name(first).items() if k != "time" and (k, v) in shared}


def frame_files(paths: Sequence[Path]) -> list[FrameFiles]:
    """Group single images. A frame's number is the one marked as time, or the last to vary."""
    families: dict[tuple[str, ...], dict[Path, list[int]]] = defaultdict(dict)
    for path in paths:
        stem = _in_minutes(Path(identity(path)[1]).stem)
        parts = re.split(r"(\d+)", f"{identity(path)[0]}/{stem}")
        families[tuple(parts[::2])][path] = [int(number) for number in parts[1::2]]
    return [movie for texts, own in families.items() for movie in _movies(texts, own)]


def _in_minutes(stem: str) -> str:
    if match := DATED.search(stem):
        year, month, day, hour, minute = map(int, match.groups())
        minutes = 1440 * date(year, month, day).toordinal() + 60 * hour + minute
    elif match := ELAPSED.search(stem):
        minutes = 1440 * int(match[1]) + 60 * int(match[2]) + int(match[3])
    else:
        return stem
    return f"{stem[: match.start()]}_time{minutes}{stem[match.end() :]}"


def _movies(texts: tuple[str, ...], numbers: dict[Path, list[int]]) -> list[FrameFiles]:
    in_name = max(place for place, text in enumerate(texts) if "/" in text)
    slots = range(len(texts) - 1)
    varying = [n for n in slots if len({own[n] for own in numbers.values()}) > 1]
    depths = [n for n in varying if n >= in_name and Z_MARK.search(texts[n])]
    marked = [n for n in varying if TIME_MARK.search(texts[n])]
    marked = [n for n in marked if n >= in_name or texts[n].lower().endswith("timepoint_")]
    free = [n for n in varying if n >= in_name and n not in depths]
    time = max(marked or free, default=None)

    movies: dict[tuple[int, ...], dict[int, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path, own in numbers.items():
        others = tuple(own[n] for n in varying if n != time and n not in depths)
        movies[others][0 if time is None else own[time]].append(path)
    found = []
    for frames in movies.values():
        ordered = dict(sorted(frames.items()))
        stems = [path.stem for planes in ordered.values() for path in planes]
        clock = bool(ELAPSED.search(stems[0]))
        found.append(FrameFiles(_shared(stems), ordered, clock))
    return found


def _shared(stems: Sequence[str]) -> str:
    pieces = [re.split(r"(\d+)", ELAPSED.sub("", DATED.sub("", stem))) for stem in stems]
    name = ""
    for options in zip(*pieces, strict=False):
        name = (
            name + options[0] if len(set(options)) == 1 else Z_MARK.sub("", TIME_MARK.sub("", name))
        )
    return re.sub(r"([ _.-])[ _.-]+", r"\1", name).strip(" _.-")
