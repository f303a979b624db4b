"""From loose files to the sets that make a field, so that every pixel is counted once."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, starmap
from pathlib import Path

from mitoflow.errors import MitoflowError
from mitoflow.imaging.formats import open_scenes
from mitoflow.inputs.channel_choice import COLOURS, Chooser
from mitoflow.inputs.channel_files import FileSet, channel_families, without_merged
from mitoflow.inputs.channel_tokens import channel_slots, double_slots
from mitoflow.inputs.copies import without_copies
from mitoflow.inputs.file_names import AXIS_MARK, FileName, number_times, z_stacks
from mitoflow.inputs.headers import Headers
from mitoflow.inputs.strays import with_strays
from mitoflow.inputs.unmarked_axes import PAIRS, with_unmarked_axes

EXPORT_FOLDER = re.compile(r"(?:jpe?g|png|tiff?|czi|nd2|raw|export(?:ed)?)s?", re.IGNORECASE)
LOSSY_LAST = {".jpg": 3, ".jpeg": 3, ".png": 2, ".bmp": 2, ".tif": 1, ".tiff": 1}


def file_sets(names: Sequence[FileName], headers: Headers) -> tuple[list[FileSet], list[Path]]:
    """The selected channels of each field, in the order of `names`, and the copies."""
    selection = headers.selection
    every_file = selection.first == "*"
    originals = without_copies(names)
    headers.sample(originals)
    headers.name_from_sidecars(originals)
    originals = originals if every_file else _without_exports(originals, headers)
    number_times(originals)
    if selection.planes != "z":
        _unmark_zones(originals, headers)

    # Broken files are grouped too, so that an actin image never stands in for a lost DNA image.
    members, single, whole = [], [], []
    for name in originals:
        scene = headers.first(name.path)
        if scene and len(scene.files) > 1:  # its own metadata say what goes with it
            members.append(FileSet([[name]]))
        elif scene and len(scene.channels) > 1 and not scene.photograph:
            whole.append(name)
        else:
            single.append(name)
    if not every_file and not selection.planes:
        refused = _stacks_of_one_channel(whole, headers)
        single += refused
        whole = [name for name in whole if name.path not in headers.errors]
    sets = channel_families(z_stacks(single), headers, compare=not every_file)
    sets += [FileSet([stack], whole=True) for stack in z_stacks(whole)]
    sets = sets if every_file else with_strays(without_merged(sets, headers), headers)
    kept = {id(name) for files in sets + members for stack in files.stacks for name in stack}

    for files in sets if selection.first in COLOURS else ():
        scene = headers.first(files.name.path)
        files.whole |= bool(scene and scene.photograph and not files.tokens)
    chooser = Chooser(sets, headers) if selection.stain != "all" else None
    if chooser and chooser.by_pattern:
        sets = chooser.by_patterns(sets)
    if not every_file and not selection.movies:
        sets = with_unmarked_axes(sets, headers)
    if chooser and not chooser.by_pattern:
        sets = chooser.by_channels(sets)
    order = {id(name): place for place, name in enumerate(names)}
    copies = [name.path for name in names if id(name) not in kept]
    return sorted(sets + members, key=lambda files: order[id(files.name)]), copies


def _unmark_zones(names: list[FileName], headers: Headers) -> None:
    """A name's only mark, as in `zone_z1`, is no plane if such files show other cells."""
    by_hand = (n for n in names if not n.instrument and len(AXIS_MARK.findall(n.stem)) < 2)
    stacks = [stack for stack in z_stacks(n for n in by_hand if n.key != n.stem) if stack[1:]]
    for stack in stacks:  # neighbours in depth, in the middle, where they are in focus
        stack.sort(key=lambda name: (len(name.stem), name.stem))
    middles = (
        stack[len(stack) // 2 - 1 :] for stack in stacks[:: len(stacks) // PAIRS | 1][:PAIRS]
    )
    pairs = [(first.path, second.path) for first, second, *_ in middles]
    plainly = any(starmap(headers.other_fields, pairs))
    if plainly and all(headers.relation(*pair) == "apart" for pair in pairs):
        for name in chain(*stacks):
            name.key = name.stem


def _stacks_of_one_channel(names: list[FileName], headers: Headers) -> list[FileName]:
    """Where `a_DAPI` lies beside `a_GFP`, the unnamed planes in each are not its channels."""
    families = defaultdict(list)
    for name in names:
        for rest, _ in channel_slots(name) + double_slots(name):
            families[name.folder.place, rest].append(name)
    refused: dict[Path, FileName] = {}
    for family in (family for family in families.values() if len(family) > 1):
        with suppress(MitoflowError):
            if len(open_scenes(family[0].path, "z")[0].channels) == 1:
                refused |= {name.path: name for name in family}
    for path in refused:
        del headers.scenes[path]
        headers.errors[path] = (
            f"{path}: by its name it holds one channel, and it does not say what its planes are; "
            "give --planes z, --planes time or --planes channels"
        )
    return list(refused.values())


def _without_exports(names: list[FileName], headers: Headers) -> list[FileName]:
    """Of `a.czi` and `a.jpg` that show the same cells, only the first."""
    best: dict[tuple[str, str], FileName] = {}
    copies = set()
    for name in sorted(names, key=lambda name: LOSSY_LAST.get(name.path.suffix.lower(), 0)):
        folder = name.folder.named
        place = str(folder.parent) if EXPORT_FOLDER.fullmatch(folder.name) else name.folder.place
        original = best.setdefault((place, name.stem), name)
        if (
            original.path.suffix != name.path.suffix
            and headers.relation(original.path, name.path) != "apart"
        ):
            copies.add(id(name))
    return [name for name in names if id(name) not in copies]
