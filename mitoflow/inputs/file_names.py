"""What a file's name and folders say: its well, site, channel, Z plane and time point."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from mitoflow.inputs import sidecars
from mitoflow.inputs.instruments import DATED, ELAPSED, GUID, Instrument, recognise
from mitoflow.statistics.design import Design, well_name

WORD = re.compile(r"[^ _.()-]+")
NOISE = re.compile(rf"_?{GUID}$|\.ome$", re.IGNORECASE)
Z_MARK = re.compile(r"(?<![a-z])(z=?|zstep|plane)(\d+)", re.IGNORECASE)
# NIS-Elements runs its marks into the name, as in `cellst1xy1`.
TIME_MARK = re.compile(
    r".*(?:(?<![a-z])|(?=t\d+xy\d))(t=?|sk|time[ _-]?|timepoint[ _-]?)(\d+)", re.IGNORECASE
)
AXIS_MARK = re.compile(r"(?<![a-z])(?:[zt]|ch?|xy)\d", re.IGNORECASE)
LONE_WELL = re.compile(r"(?:.+_)?([A-P]\d\d)")
WELL_AND_SITE = re.compile(
    r"(?:^|[_ -])([A-P](?:0[1-9]|1\d|2[0-4]))[_ -](?:s|f|site|field|fld)(\d+)(?![^_ -])"
)
STAGE = re.compile(r"(.+?)(?:_w\d.*)?_s(\d+)(?:_t\d+)?")  # MetaMorph's, after its `.nd` file
PLANE_FOLDER = re.compile(r"ZStep_\d+|z\d+|Z\d{3,}")
CQ1_FOLDER = re.compile(r"Image|Projection")
WRAPPER_FOLDER = re.compile(r"images|timepoint_\d+|zstep_\d+|r\d\dc\d\d", re.IGNORECASE)
TIME_FOLDER = re.compile(r"(?:TimePoint_|T(?=\d{4}))(?P<from_one>\d+)|timepoint(?P<from_zero>\d+)")
POSITION_FOLDER = re.compile(r"(?:\d+-)?Pos_?\d+(?:_\d+)?|XY\d+|P\d{5}|([A-P]\d\d?)-Site_(\d+)")


class Token(NamedTuple):
    """A part of a name that may tell one channel's file from another's."""

    text: str
    number: int | None = None
    listed: bool = True  # a channel's number or a known stain, rather than any word


class Folder(NamedTuple):
    """Where a file lies."""

    place: str  # which the Z planes of a field share
    named: Path  # above the folders for planes, time points and wells
    home: Path  # also above a position's folder: the one that a person named
    design: Design
    projections: bool


@dataclass(slots=True)
class FileName:
    path: Path
    folder: Folder
    stem: str  # without what is random
    key: str  # the stem that the Z planes of one channel share
    design: Design
    instrument: str = ""
    channel: tuple[str, Token] | None = None  # the key without it, and it, if the instrument says
    series: str = ""  # the key that its time points share
    time: int | None = None  # as written, or the minutes of a clock
    time_mark: str = ""  # what stands before the number, where no instrument explains it
    rendering: str = ""  # EVOS saves each image raw, as displayed, merged and tiled


Stack = list[FileName]  # the Z planes of one channel


def read_name(path: Path) -> FileName:
    stem = NOISE.sub("", path.stem)
    known = recognise(stem)
    folder = _folder(str(path)[: -len(path.name)], known[0].name if known else "")
    name = FileName(path, folder, stem, stem, dict(folder.design))
    groups = _by_instrument(name, *known) if known else {}
    if "z" not in groups:
        name.key = Z_MARK.sub(lambda z: f"{z[1]}#" if _is_axis(z, stem) else z[0], name.key)
    if not name.instrument and (well := LONE_WELL.fullmatch(stem)):
        name.design["well"] = well[1]
    elif not name.instrument and (place := WELL_AND_SITE.search(stem)):
        name.design |= {"well": place[1], "site": str(int(place[2]))}
    if (stage := STAGE.fullmatch(stem)) and not name.instrument:
        wells = sidecars.stage_wells(folder.place, stage[1])
        name.design |= {"well": wells[stage[2]], "site": stage[2]} if stage[2] in wells else {}
    if name.time is None and (mark := TIME_MARK.match(name.key)) and _is_axis(mark, stem):
        name.time, name.time_mark = int(mark[2]), mark[1]
        name.series = blank(name.key, [mark.span(2)])
    return name


def _by_instrument(name: FileName, instrument: Instrument, match: re.Match[str]) -> dict[str, str]:
    groups = {group: text for group, text in match.groupdict().items() if text}

    def without(*more: str) -> str:
        return blank(name.stem, [match.span(g) for g in ("z", "delay", *more) if g in groups])

    name.instrument, name.key = instrument.name, without()
    name.rendering = groups.get("rendering", "").upper()
    if "plate" in groups:
        name.design["plate"] = groups["plate"]
    row, column = groups.get("row", ""), groups.get("column", "")
    if well := groups.get("well") or (f"r{row}c{column}" if row.isdecimal() else row + column):
        if instrument.name == "CQ1":
            well = sidecars.cq1_wells(name.folder.place).get(int(well[1:]), well)
        name.design["well"] = well_name(well)
    if "site" in groups:
        name.design["site"] = str(int(groups["site"]))
    if "channel" in groups:
        number = int(groups["number"]) if "number" in groups else None
        name.channel = without("channel", "number", "action"), Token(groups["channel"], number)
    if "time" in groups:
        name.time, name.series = int(groups["time"]), without("time")
        name.design["time"] = str(max(0, name.time - instrument.first_time))
    elif "clock" in groups:
        name.time, name.series = minutes(groups["clock"]), without("clock")
        name.time_mark = "clock"
    return groups


def _is_axis(mark: re.Match[str], stem: str) -> bool:
    """A lone `T1` or `Z2` may as well be a treatment or a zone."""
    return mark[1] not in ("T", "Z") or len(mark[2]) > 2 or len(AXIS_MARK.findall(stem)) > 1


@lru_cache(maxsize=256)
def _folder(text: str, instrument: str) -> Folder:
    parent = Path(text)
    of_planes = (CQ1_FOLDER if instrument == "CQ1" else PLANE_FOLDER).fullmatch(parent.name)
    place = parent.parent if of_planes else parent
    design: Design = {}

    def above_wrappers(folder: Path) -> Path:
        while (time := TIME_FOLDER.fullmatch(folder.name)) or WRAPPER_FOLDER.fullmatch(folder.name):
            if time:  # frames count from 0 everywhere
                design["time"] = str(int(time["from_zero"] or int(time["from_one"]) - 1))
            folder = folder.parent
        return folder

    unnamed_position = instrument == "Micro-Manager" and place.name == "Default"
    named = above_wrappers(place.parent if unnamed_position else place)
    position = POSITION_FOLDER.fullmatch(named.name)
    if position and position[1]:
        design |= {"well": well_name(position[1]), "site": position[2]}
    home = named.parent if position else named
    home = above_wrappers(home) if TIME_FOLDER.fullmatch(home.name) else home
    return Folder(str(place), named, home, design, parent.name in ("ZStep_0", "Projection"))


def blank(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """With a `*` for each span. A span within another goes with it."""
    kept, end = [], 0
    for start, stop in sorted(spans):
        if start >= end:
            kept.append(text[end:start])
        end = max(end, stop)
    return "*".join([*kept, text[end:]])


def plain(text: str) -> str:
    """The words of a name, whatever separated them or was blanked between them."""
    return " ".join(WORD.findall(text.replace("*", " "))).lower()


def minutes(clock: str) -> int | None:
    if match := DATED.search(clock):
        year, month, day, hour, minute = map(int, match.groups())
        days = date(year, min(max(month, 1), 12), 1).toordinal() + day
        return 1440 * days + 60 * hour + minute
    if match := ELAPSED.search(clock):
        return 1440 * int(match[1]) + 60 * int(match[2]) + int(match[3])
    return None


def z_stacks(names: Iterable[FileName]) -> list[Stack]:
    stacks: dict[tuple[str, str, str], Stack] = defaultdict(list)
    for name in names:
        stacks[name.folder.place, name.key, name.path.suffix.lower()].append(name)
    return list(stacks.values())


def number_times(names: Sequence[FileName]) -> None:
    """Put marked times into the designs, if files differ in nothing else: `T47D` is no time."""
    series, times = defaultdict(set), defaultdict(set)
    for name in (name for name in names if name.time_mark and name.time is not None):
        series[name.time_mark, name.folder.place, name.series].add(name.time)
        times[name.time_mark, name.folder.home].add(name.time or 0)
    varying = {mark for (mark, _, _), values in series.items() if len(values) > 1}
    frames = {key: frame_numbers(values, key[0] == "clock") for key, values in times.items()}
    for name in (name for name in names if name.time_mark in varying):
        name.design["time"] = str(frames[name.time_mark, name.folder.home][name.time or 0])


def frame_numbers(times: Iterable[int], clock: bool = False) -> dict[int, int]:
    """From 0 where they count from 1 or are a clock's. Others, such as hours, stay as they are."""
    ordered = sorted(set(times))
    counted = clock or ordered == list(range(1, len(ordered) + 1))
    return {time: place if counted else time for place, time in enumerate(ordered)}
