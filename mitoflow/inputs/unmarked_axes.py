"""Files that differ in a number that nothing explains. They are fields, unless they line up."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from mitoflow.errors import MitoflowError
from mitoflow.imaging.formats import Planes
from mitoflow.imaging.scene import Scene
from mitoflow.inputs.channel_files import MOST_CHANNELS, FileSet
from mitoflow.inputs.file_names import Token, frame_numbers
from mitoflow.inputs.headers import Headers
from mitoflow.inputs.selection import is_stack

NUMBER = re.compile(r"(?:([A-Za-z]+)[ _=-]?)?(\d+)")
SITES = re.compile(
    r"(?i:s|f|m|xy|pos|position|point|site|field|fld|fov|tile|well|rep|replicate)|[ABD-O]"
)
HINTS: dict[str, Planes] = {
    **dict.fromkeys(["z", "slice", "section", "plane", "focus"], "z"),
    **dict.fromkeys(["t", "tp", "frame"], "time"),
    **dict.fromkeys(["c", "wave", "wavelength", "filter"], "channels"),
}
PAIRS = 3  # that are compared for each number

Kind = tuple[str, int, int]  # a number's mark and place: one look serves all conditions
Run = list[tuple[int, FileSet]]  # alike but for one number, in its order


def with_unmarked_axes(sets: list[FileSet], headers: Headers) -> list[FileSet]:
    judged: set[Kind] = set()
    kinds = _runs(sets, headers)
    while kind := next((kind for kind in kinds if kind not in judged), None):
        judged.add(kind)
        if axis := _axis(kinds[kind], HINTS.get(kind[0]), headers):
            joined = {id(files) for run in kinds[kind] for files in _join(run, axis)}
            sets = [files for files in sets if id(files) not in joined]
            kinds = _runs(sets, headers)
    return sets


def _runs(sets: Sequence[FileSet], headers: Headers) -> dict[Kind, list[Run]]:
    runs: dict[tuple[Kind, tuple[str, ...]], Run] = defaultdict(list)
    for files in sets:
        name = files.name
        scene = None if name.instrument or files.fault else headers.first(name.path)
        if not scene or scene.times > 1 or len(headers.scenes[name.path]) > 1:
            continue
        key = files.rest or name.key
        numbers = list(NUMBER.finditer(key))
        for place, match in enumerate(numbers):
            mark = match[1] or ""
            timed = name.time_mark and mark.endswith(name.time_mark.strip(" _=-"))
            if SITES.fullmatch(mark) or (timed and int(match[2]) == name.time):
                continue
            kind = mark.lower() if mark.lower() in HINTS else "", place, len(numbers)
            rest = name.folder.place, key[: match.start(2)], key[match.end() :], name.path.suffix
            runs[kind, rest].append((int(match[2]), files))
    kinds = defaultdict(list)
    for (kind, _), run in runs.items():
        if len(run) > 1:
            kinds[kind].append(sorted(run, key=lambda entry: entry[0]))
    return kinds


def _axis(runs: list[Run], hint: Planes | None, headers: Headers) -> Planes | None:
    selection = headers.selection
    few = all(
        len(run) <= MOST_CHANNELS and not (run[0][1].tokens or run[0][1].whole) for run in runs
    )
    if few and headers.name_channels([files.name.path for _, files in runs[0]]):
        return "channels"
    pairs = [(a.name.path, b.name.path) for run in runs for (_, a), (_, b) in pairwise(run)]
    # An odd step, so that channels that alternate in one series of numbers are met.
    relations = {
        pair: headers.relation(*pair) for pair in pairs[:: len(pairs) // PAIRS | 1][:PAIRS]
    }
    # Without a word of planes, files with the very same pixels are copies that someone meant.
    telling = {"stains", "alike", *(["identical"] if "z" in (hint, selection.planes) else [])}
    if not (lined := [pair for pair, relation in relations.items() if relation in telling]):
        return None
    first, second = lined[0]
    axis = hint or _stated(headers.scenes[first][0], headers.scenes[second][0])
    if not axis and selection.planes and 2 * len(lined) > len(relations):
        if not is_stack(first):  # whose own planes the option would mean
            axis = selection.planes
        elif relations[first, second] == "identical":
            return None
    wants_channels = selection.stain == "all" or (selection.first or "").isdecimal()
    if not axis and wants_channels and set(relations.values()) <= {"stains", "apart"}:
        axis = "channels"
    if axis and (axis != "channels" or few):
        return axis
    if not selection.strict:
        return None
    raise MitoflowError(
        f"{first} and {second.name} show the same cells, and their names do not say why; "
        + ("" if selection.planes else "give --planes z, --planes time or --planes channels, or ")
        + "list the fields in a sample sheet"
        + ("; --dna '*' makes each file a field" if selection.stain == "dna" else "")
    )


def _stated(first: Scene, second: Scene) -> Planes | None:
    """Two exposures of one channel at one place are at two depths, or else at two times."""
    if first.focus is None or first.channels != second.channels:
        return None
    if first.focus == second.focus:
        return "time" if first.acquired != second.acquired else None
    soon = abs((first.acquired or 0) - (second.acquired or 0)) < 10  # s; autofocus moves it too
    return "z" if soon else None


def _join(run: Run, axis: Planes) -> list[FileSet]:
    """Return the sets that have gone into the run's first."""
    first, *others = (files for _, files in run)
    if axis == "time":
        frames = frame_numbers(number for number, _ in run)
        for number, files in run:
            for stack in files.stacks:
                stack[0].design["time"] = str(frames[number])
        return []
    if axis == "channels":
        first.stacks = [files.stacks[0] for _, files in run]
        first.tokens = [Token(str(number), place) for place, (number, _) in enumerate(run, 1)]
        first.channels = len(run)
        return others
    joined = [files for files in others if files.tokens == first.tokens]
    for files in joined:
        for stack, planes in zip(first.stacks, files.stacks, strict=True):
            stack += planes
    return joined
