"""Labelled sequences on disk: our own folders, the paper's two layouts, and class folders."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from natsort import natsorted
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from mitoflow.assays.mitosis import stages
from mitoflow.assays.mitosis.crops import one_stain
from mitoflow.datasets.manifest import declared_split
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import is_image, open_scenes
from mitoflow.imaging.movie import Movie
from mitoflow.imaging.scene import naming
from mitoflow.imaging.stacks import write_stack
from mitoflow.inputs import channels
from mitoflow.inputs.folders import find_files
from mitoflow.statistics.design import comparable
from mitoflow.storage import check_format, file_hash, read_json, write_json
from mitoflow.tables import read_grids

SEQUENCE_FORMAT = 1
DESCRIPTION = "sequence.json"
LABEL_FILES = {"_synchronization.csv": stages.THREE, "_manualstages.txt": stages.SIX}
PLACED = re.compile(r"P(\d+)_T(\d+)_X(\d+)_Y(\d+)")  # CellCognition's names
SAME_CELL = 3, 40  # frames and px
SAME_CROP = 3  # px


@dataclass(frozen=True)
class Labelled:
    frames: Array  # (T, Y, X)
    stages: list[str]
    masks: Array | None = None
    diameter: float | None = None


@dataclass(frozen=True)
class Sequence:
    """A crop from a class folder is a sequence of one frame."""

    name: str
    group: str
    split: str
    load: Callable[[], Labelled]


def sequences(folder: Path, dna: str | None = None) -> list[Sequence]:
    files = list(find_files(folder))
    found = [_stored(path.parent, folder) for path in files if path.name == DESCRIPTION]
    raw = dict.fromkeys(path.parent for path in files if path.parent.name.lower() == "raw")
    found += [_published(raw_folder.parent, folder, dna) for raw_folder in raw]
    return found or list(_sorted_crops([p for p in files if is_image(p)], folder, dna))


def write_sequence(folder: Path, group: str, labelled: Labelled) -> None:
    write_stack(folder / "frames.tif", labelled.frames, len(labelled.frames))
    if labelled.masks is not None:
        write_stack(folder / "masks.tif", labelled.masks.astype(np.uint8), len(labelled.frames))
    metadata = {"group": group, "stages": labelled.stages, "diameter": labelled.diameter}
    write_json(folder / DESCRIPTION, {"format": SEQUENCE_FORMAT} | metadata, None)


def _stack(paths: list[Path], dna: str | None = None) -> Array:
    frames: list[Array] = []
    for path in paths:
        scene = open_scenes(path, "time")[0]
        with naming(path):
            channel = None if scene.photograph else 0
            if len(scene.channels) > 1 and dna:
                channel = channels.choose(scene.channels, dna, "--dna")
            elif len(scene.channels) > 1 and not scene.photograph:
                channel = channels.choose_dna(scene.channels, "")
            frames += [one_stain(frame, str(path)) for frame in Movie([[scene]], channel).frames()]
            if frames[-1].shape != frames[0].shape:
                raise MitoflowError(f"its size differs from that of {paths[0].name}")
    return np.stack(frames)


def _checked(name: Path, labelled: Labelled) -> Labelled:
    if len(labelled.stages) != len(labelled.frames):
        raise MitoflowError(
            f"{name}: {len(labelled.stages)} labels for {len(labelled.frames)} frames"
        )
    if labelled.masks is not None and labelled.masks.shape != labelled.frames.shape:
        raise MitoflowError(f"{name}: its masks differ from its frames in number or size")
    return labelled


def _stored(folder: Path, top: Path) -> Sequence:
    described = read_json(folder / DESCRIPTION)
    check_format(described, SEQUENCE_FORMAT, folder / DESCRIPTION)

    def load() -> Labelled:
        names = [stages.stage_named(text, str(folder)) for text in described["stages"]]
        masks = _stack([folder / "masks.tif"]) > 0 if (folder / "masks.tif").exists() else None
        frames = _stack([folder / "frames.tif"])
        return _checked(folder, Labelled(frames, names, masks, described["diameter"]))

    name = folder.relative_to(top).as_posix()
    return Sequence(name, described["group"], declared_split(folder, top), load)


def _published(folder: Path, top: Path, dna: str | None) -> Sequence:
    def images(part: str) -> list[Path]:
        inside = (
            p for inner in folder.iterdir() if inner.name.lower() == part for p in inner.iterdir()
        )
        return natsorted(p for p in inside if is_image(p) and not p.name.startswith("."))

    def load() -> Labelled:
        if not images("raw"):
            raise MitoflowError(f"{folder}: its Raw folder holds no image")
        masks = _stack(images("mask")) > 0 if images("mask") else None
        return _checked(
            folder, Labelled(_stack(images("raw"), dna), _line_of_labels(folder), masks)
        )

    name = folder.name if folder == top else folder.relative_to(top).as_posix()
    return Sequence(name, re.sub("B02", "B01", name), declared_split(folder / "Raw", top), load)


def _line_of_labels(folder: Path) -> list[str]:
    """A `B02` folder without labels has its `B01` sister's."""
    sister = folder.with_name(folder.name.replace("B02", "B01"))
    for place, owner in (
        (folder, folder),
        (folder.parent, folder),
        (sister, sister),
        (folder.parent, sister),
    ):
        for ending, names in LABEL_FILES.items():
            pattern = "*" if place == owner else f"{owner.name[:1]}*"
            for path in sorted(place.glob(pattern)):
                wanted = ending if place == owner else owner.name.lower() + ending
                if path.name.lower().endswith(wanted):
                    return _read_labels(path, names, folder)
    raise MitoflowError(f"{folder}: it has no {' or '.join(LABEL_FILES)} file")


def _read_labels(path: Path, names: tuple[str, ...], sequence: Path) -> list[str]:
    readings = (
        [cell for row in grid for cell in row if cell] for grid in read_grids(path).values()
    )
    numbers = {str(n): name for n, name in enumerate(names, 1)}
    where = f"{path}, for {sequence.name}"
    return [
        numbers.get(comparable(c)) or stages.stage_named(c, where) for c in max(readings, key=len)
    ]


def _sorted_crops(paths: list[Path], top: Path, dna: str | None) -> Iterator[Sequence]:
    groups, twins = _recurring(paths)
    for path in paths:
        if path in twins:
            continue
        # These crops have tubulin in green.
        colour = dna or ("red" if PLACED.match(path.stem) and path.stem.endswith("__img") else None)

        def load(path: Path = path, colour: str | None = colour) -> Labelled:
            stage = stages.stage_named(path.parent.name, str(path))
            return _checked(path, Labelled(_stack([path], colour), [stage]))

        name = path.relative_to(top).with_suffix("").as_posix()
        yield Sequence(name, groups.get(path, name), declared_split(path, top), load)


def _recurring(paths: list[Path]) -> tuple[dict[Path, str], set[Path]]:
    """Where names give time and place: one group for each cell, and the crops cut twice."""
    by_position: dict[str, dict[Path, list[int]]] = defaultdict(dict)
    for path in sorted(paths, key=lambda path: path.name):
        if match := PLACED.match(path.stem):
            by_position[match[1]][path] = [int(number) for number in match.groups()[1:]]
    groups: dict[Path, str] = {}
    twins: set[Path] = set()
    for at_position in by_position.values():
        members, places = list(at_position), np.array(list(at_position.values()))
        pairs = KDTree(places[:, 1:]).query_pairs(SAME_CELL[1], output_type="ndarray")
        apart = places[pairs[:, 0]] - places[pairs[:, 1]]
        close = pairs[np.abs(apart[:, 0]) <= SAME_CELL[0]]
        # `h2b-crops` has a few copies under the names of other cells.
        hashes = [file_hash(path) for path in members]
        _, original, copy = np.unique(hashes, return_index=True, return_inverse=True)
        copies = np.column_stack([original[copy], np.arange(len(at_position))])
        close = np.vstack([close, copies := copies[copies[:, 0] != copies[:, 1]]])
        _, cells = connected_components(
            csr_array((np.ones(len(close)), close.T), (len(at_position),) * 2)
        )
        first = np.unique(cells, return_index=True)[1]
        groups |= {
            path: members[first[cell]].stem for path, cell in zip(at_position, cells, strict=True)
        }
        same = pairs[(apart[:, 0] == 0) & (np.hypot(*apart[:, 1:].T) <= SAME_CROP)]
        twins |= {members[b] for a, b in [*same, *copies] if members[a].parent == members[b].parent}
    return groups, twins
