"""Files that repeat the pixels of others: thumbnails, overlays, projections and masks."""

import re
from collections.abc import Sequence

from mitoflow.inputs.channel_tokens import channel_slots, double_slots, word_slots
from mitoflow.inputs.file_names import FileName, blank, plain

THUMBNAIL = re.compile(r"(?<![^_ .-])thumb(?:nail)?s?(?![a-z])", re.IGNORECASE)
DERIVED = re.compile(
    r"(?<![a-z])(?:overlay|ovly|merged?|merging|composite|stitched|c\d(?:[+-]\d)+|rgb"
    r"|max|mip|avg|sum|cp_masks|cp_outlines|masks?|labels?|preview|copy)(?![a-z])",
    re.IGNORECASE,
)
UNPROCESSED = re.compile(r"_(?:ORG|RAW)(?=_|$)")  # ZEN and LAS X save a display copy beside it
CORRECTION = re.compile(r"(?:DC|SC)_.*")  # Yokogawa's dark and shading images
RENDERINGS = ("R", "TR", "D", "TD", "M", "TM")  # of EVOS, the best first


def without_copies(names: Sequence[FileName]) -> list[FileName]:
    """A file is a copy only where what it was made from is there too."""
    for is_copy in (_thumbnails, _renderings, _projections, _display_copies, _derived):
        copies = is_copy(names)
        names = [name for name in names if id(name) not in copies]
    return list(names)


def _thumbnails(names: Sequence[FileName]) -> set[int]:
    found = {id(n) for n in names if THUMBNAIL.search(n.stem)}
    found |= {id(name) for name in names if THUMBNAIL.fullmatch(name.folder.named.name)}
    if any(name.instrument in ("CellVoyager", "CQ1") for name in names):
        found |= {id(n) for n in names if not n.instrument and CORRECTION.fullmatch(n.stem)}
    return found if len(found) < len(names) else set()


def _renderings(names: Sequence[FileName]) -> set[int]:
    """Of each well and time, only the rawest that EVOS or Cytation saved."""
    ranks = {}
    for name in names:
        if name.rendering:
            ranks[id(name)] = RENDERINGS.index(name.rendering)
        elif name.instrument == "Cytation" and name.channel:  # as `ZProj[Stitched[DAPI 377,447]]`
            ranks[id(name)] = name.channel[1].text.count("[")
    ranked = [
        ((name.folder.place, name.design["well"], name.time), ranks[id(name)], id(name))
        for name in names
        if id(name) in ranks
    ]
    best = {key: rank for key, rank, _ in sorted(ranked, key=lambda entry: -entry[1])}
    return {file for key, rank, file in ranked if rank > best[key]}


def _projections(names: Sequence[FileName]) -> set[int]:
    planes = {(name.folder.place, name.key) for name in names if not name.folder.projections}
    return {id(n) for n in names if n.folder.projections and (n.folder.place, n.key) in planes}


def _display_copies(names: Sequence[FileName]) -> set[int]:
    raw = {(n.folder.place, UNPROCESSED.sub("", n.key)) for n in names if UNPROCESSED.search(n.key)}
    return {id(name) for name in names if (name.folder.place, name.key) in raw}


def _derived(names: Sequence[FileName]) -> set[int]:
    """`MAX_a` beside `a`, `a_Overlay` beside `a_CH1`, and `a_Merged` beside its tile `a_s01`."""
    marked = {id(n): marks for n in names if (marks := [*DERIVED.finditer(n.key)])}
    places = {name.folder.place for name in names if id(name) in marked}
    originals = set()
    for name in (name for name in names if name.folder.place in places):
        rests = [rest for rest, _ in channel_slots(name) + double_slots(name)]
        rests += [rest for rest, word in word_slots(name) if re.fullmatch(r"[sm]\d+", word.text)]
        for rest in (name.key, *rests):
            rest = UNPROCESSED.sub("", rest)
            originals |= {(name.folder.place, plain(key)) for key in (rest, _flat(rest))}
    return {
        id(name)
        for name in names
        for mark in marked.get(id(name), ())
        if (name.folder.place, plain(UNPROCESSED.sub("", blank(name.key, [mark.span()]))))
        in originals
    }


def _flat(key: str) -> str:
    """The name that a projection of these planes would have."""
    return re.sub(r"(?:z|zstep|plane)#", "", key, flags=re.IGNORECASE)
