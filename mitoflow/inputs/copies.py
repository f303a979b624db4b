"""Files that repeat the pixels of others: thumbnails, overlays, projections and masks."""

import re
from collections.abc import Sequence

from mitoflow.inputs.channel_tokens import channel_slots, double_slots, word_slots
from mitoflow.inputs.file_names import FileName, blank, plain

THUMBNAIL = re.compile(r"(?<![^_ .-])thumb(?:nail)?s?(?![a-z])", re.IGNORECASE)
DERIVED = re.compile(
    r"(?<![a-z])(?:overlay|ovly|merged?|merging|composite|stitched|c\d(?:[+-]\d)+|rgb"
    r"|^(?:max|avg|sum)|(?:max|avg|sum)(?![ _-]\d+$)"  # but `drug_max_1` is a dose
    r"|mip|cp_masks|cp_outlines|masks?|labels?|preview|copy)(?![a-z])",
    re.IGNORECASE,
)
UNPROCESSED = re.compile(r"_(?:ORG|RAW)(?=_|$)")  # ZEN and LAS X save a display copy beside it
DERIVED_FOLDER = re.compile(
    r"(?:overlay|merged?|composite|mip|mask|label|preview)s?", re.IGNORECASE
)
MASKED_OBJECTS = re.compile(r"[_ -](?:micro)?nuclei$", re.IGNORECASE)
MOSAIC = re.compile(r"[_ ]Merg(?:ed|ing)(?:_?\d+)?(?=.*_ch\d)")  # of LAS X, a channel at a time
TILE = re.compile(r"_s\d+(?=_)")
CORRECTION = re.compile(r"(?:.*_)?(?:DC|SC)_.*|.*(?i:shading|correction).*")  # Yokogawa's
RENDERINGS = ("R", "TR", "D", "TD", "M", "TM")  # of EVOS, the best first


def without_copies(names: Sequence[FileName]) -> list[FileName]:
    """A file is a copy only where what it was made from is there too."""
    kinds = _thumbnails, _renderings, _projections, _display_copies, _tiles, _derived, _set_aside
    for is_copy in kinds:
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


def _tiles(names: Sequence[FileName]) -> set[int]:
    """They overlap, and in their mosaic every cell is there once."""
    mosaics = {(n.folder.place, MOSAIC.sub("", n.key)) for n in names if MOSAIC.search(n.key)}
    tiles = (name for name in names if mosaics and TILE.search(name.key))
    return {id(name) for name in tiles if (name.folder.place, TILE.sub("", name.key)) in mosaics}


def _derived(names: Sequence[FileName]) -> set[int]:
    """`MAX_a` beside `a`, and `a_Overlay` beside `a_CH1`."""
    marked = {id(n): marks for n in names if (marks := [*DERIVED.finditer(n.key)])}
    places = {name.folder.place for name in names if id(name) in marked}
    originals = {
        (name.folder.place, key)
        for name in names
        if name.folder.place in places
        for key in _derived_names(name)
    }
    return {
        id(name)
        for name in names
        for mark in marked.get(id(name), ())
        if (name.folder.place, plain(UNPROCESSED.sub("", blank(name.key, [mark.span()]))))
        in originals
    }


def _set_aside(names: Sequence[FileName]) -> set[int]:
    """`merged/a` where `a` lies in the folder above, or in one beside it."""
    aside = {id(n): n for n in names if DERIVED_FOLDER.fullmatch(n.folder.named.name)}
    above = {name.folder.named.parent for name in aside.values()}
    originals = {
        (folder, key)
        for name in (names if aside else ())
        for folder in above & {name.folder.named, *name.path.parents[:2]}
        if id(name) not in aside
        for key in _derived_names(name)
    }
    return {
        key
        for key, name in aside.items()
        for stem in (name.key, _without_objects(name))
        if (name.folder.named.parent, plain(DERIVED.sub("", stem))) in originals
    }


def _without_objects(name: FileName) -> str:
    """`masks/a_nuclei` is a mask of `a`, and not its DNA channel."""
    is_mask = name.folder.named.name.lower().startswith(("mask", "label"))
    return MASKED_OBJECTS.sub("", name.key) if is_mask else name.key


def _derived_names(name: FileName) -> set[str]:
    """Its own, and those of a merge of its channels, tiles or planes."""
    rests = [name.key, *(rest for rest, _ in channel_slots(name) + double_slots(name))]
    rests += [rest for rest, word in word_slots(name) if re.fullmatch(r"[sm]\d+", word.text)]
    rests = [UNPROCESSED.sub("", rest) for rest in rests]
    return {plain(key) for rest in rests for key in (rest, _flat(rest))}


def _flat(key: str) -> str:
    """The name that a projection of these planes would have."""
    return re.sub(r"(?:z|zstep|plane)#", "", key, flags=re.IGNORECASE)
