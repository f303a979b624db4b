"""Which files of a folder are the frames of one movie, and in what order."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

from mitoflow.inputs.file_names import TIME_FOLDER, FileName, Stack, minutes
from mitoflow.inputs.instruments import DATED, ELAPSED
from mitoflow.statistics.design import Design

TIME_MARK = re.compile(r"(?<![a-z])(t|sk|time|timepoint|frame)[ _-]?$", re.IGNORECASE)
Z_MARK = re.compile(r"(?<![a-z])z[ _-]?$", re.IGNORECASE)
SITE_MARK = re.compile(r"(?<![a-z])(s|p|xy|pos|position|site|field|well)[ _-]?$", re.IGNORECASE)


@dataclass(frozen=True)
class FrameFiles:
    """For each frame's number, the files of its Z planes."""

    frames: dict[int, Stack]

    @property
    def first(self) -> FileName:
        return next(iter(self.frames.values()))[0]

    @property
    def name(self) -> str:
        """What the files' names share."""
        stems = [name.stem for stack in self.frames.values() for name in stack]
        return self.first.path.stem if len(stems) == 1 else _shared(stems)

    @property
    def step(self) -> int:
        return median_low([b - a for a, b in pairwise(self.frames)] or [1])

    @property
    def interval(self) -> int | None:
        """Minutes, where the names hold a clock."""
        return self.step if minutes(self.first.stem) is not None else None

    @property
    def design(self) -> Design:
        """What differs between frames is their number, however much it looks like a well."""
        last = self.frames[max(self.frames)][-1].design
        return {k: v for k, v in self.first.design.items() if k != "time" and last.get(k) == v}

    @property
    def fault(self) -> str:
        longest = 1.5 * self.step
        for before, after in pairwise(self.frames):
            if after - before > longest:
                first, second = self.frames[before][0].path, self.frames[after][0].path
                return f"a frame is missing between {first.name} and {second.name}"
        return ""


def frame_files(stacks: Sequence[Stack]) -> list[FrameFiles]:
    """A frame's number is its instrument's, or the one marked as time, or the last to vary."""
    series: dict[tuple[str, str], dict[int, Stack]] = defaultdict(dict)
    families: dict[tuple[str, ...], list[tuple[Stack, list[int]]]] = defaultdict(list)
    for stack in stacks:
        name, place = stack[0], stack[0].folder.place
        if name.time is not None and "time" in name.folder.design:  # the folder repeats it
            place = TIME_FOLDER.sub("", place)
        if name.instrument and name.time is not None:
            series[place, name.series].setdefault(name.time, []).extend(stack)
        else:
            parts = re.split(r"(\d+)", f"{place}/{_in_minutes(name.key)}")
            families[tuple(parts[::2])].append((stack, [int(number) for number in parts[1::2]]))
    movies = [*series.values(), *(m for entry in families.items() for m in _movies(*entry))]
    return [FrameFiles(dict(sorted(frames.items()))) for frames in movies]


def _in_minutes(stem: str) -> str:
    if match := DATED.search(stem) or ELAPSED.search(stem):
        return f"{stem[: match.start()]}_time{minutes(stem)}{stem[match.end() :]}"
    return stem


def _movies(texts: tuple[str, ...], files: list[tuple[Stack, list[int]]]) -> list[dict[int, Stack]]:
    in_name = max(place for place, text in enumerate(texts) if "/" in text)
    varying = [n for n in range(len(texts) - 1) if len({numbers[n] for _, numbers in files}) > 1]
    depths = [n for n in varying if n >= in_name and Z_MARK.search(texts[n])]
    marked = [n for n in varying if TIME_MARK.search(texts[n])]
    marked = [n for n in marked if n >= in_name or texts[n].lower().endswith("timepoint_")]
    # No number in an instrument's name is time, unless it says so.
    free = [
        n for n in varying if n >= in_name and n not in depths and not files[0][0][0].instrument
    ]
    time = max(marked or [n for n in free if not SITE_MARK.search(texts[n])] or free, default=None)

    movies: dict[tuple[int, ...], dict[int, Stack]] = defaultdict(lambda: defaultdict(list))
    for stack, numbers in files:
        others = tuple(numbers[n] for n in varying if n != time and n not in depths)
        movies[others][0 if time is None else numbers[time]] += stack
    return list(movies.values())


def _shared(stems: Sequence[str]) -> str:
    pieces = [re.split(r"(\d+)", ELAPSED.sub("", DATED.sub("", stem))) for stem in stems]
    name = ""
    for options in zip(*pieces, strict=False):
        name = (
            name + options[0] if len(set(options)) == 1 else Z_MARK.sub("", TIME_MARK.sub("", name))
        )
    return re.sub(r"([ _.-])[ _.-]+", r"\1", name).strip(" _.-")
