"""From what the user names to images with all their channels, each by its name."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import Planes, is_image, open_scenes
from mitoflow.imaging.scene import Channel, Scene, project
from mitoflow.inputs.discovery import Input, find_files
from mitoflow.inputs.fields import Source
from mitoflow.inputs.file_names import (
    channel_tokens,
    design_in_name,
    home_folder,
    identity,
    is_thumbnail,
)
from mitoflow.inputs.sample_sheet import read_sample_sheet
from mitoflow.inputs.units import Failure, add_folders, make_unique
from mitoflow.statistics.design import Design
from mitoflow.tables import TABLE_SUFFIXES

Files = dict[str, list[Path]]  # the Z planes of each channel; one empty name if a file holds all


@dataclass
class Stained:
    name: str
    channels: list[Channel]
    sources: list[list[Source]]  # for each channel, its Z planes
    design: Design = field(default_factory=dict)
    stem: str = ""

    @property
    def scene(self) -> Scene:
        return self.sources[0][0].scene

    @property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys(s.path for own in self.sources for s in own if s.path))

    @property
    def label(self) -> str:
        return self.sources[0][0].label

    @property
    def home(self) -> Path:
        return home_folder(self.paths[0])

    @property
    def names(self) -> list[str]:
        """A channel without a name goes by its colour, or its number from 1."""
        own = [one.name or one.colour for one in self.channels]
        return (
            own if all(own) and len(set(own)) == len(own) else [f"{n + 1}" for n in range(len(own))]
        )

    def read(self, channels: Sequence[int]) -> Array:
        """(C, Y, X), max-projected."""
        return np.stack([project(source.read() for source in self.sources[c]) for c in channels])


def plan_stained(
    inputs: Sequence[Input], planes: Planes | None, pass_over: Iterable[Path] = ()
) -> tuple[list[Stained], list[Failure]]:
    """An array is (C, Y, X), or (Y, X). The planes of a TIFF that does not say are channels."""
    found, failures, loose = list[Stained](), list[Failure](), dict[Path, None]()

    def opened(files: Files, name: str = "") -> list[Stained]:
        path = next(iter(files.values()))[0]
        try:
            return open_stained(files, planes or "channels", name)
        except MitoflowError as error:
            failures.append(Failure(name or path.stem, str(path), str(error)))
            return []

    for number, given in enumerate(inputs, 1):
        if isinstance(given, np.ndarray):
            found.append(of_array(given, f"array_{number}"))
        elif (path := Path(os.path.normpath(Path(given).absolute()))).is_dir():
            inside = [one for one in find_files(path) if is_image(one) and not is_thumbnail(one)]
            if not inside:
                failures.append(
                    Failure(path.name, str(path), f"{path}: there is no image in this folder")
                )
            loose |= dict.fromkeys(inside)
        elif path.suffix.lower() in TABLE_SUFFIXES:
            samples = read_sample_sheet(path, distinct=True)
            siblings = with_siblings([one.image for one in samples if one.image])
            for sample, files in zip(samples, siblings, strict=True):
                for one in opened(files, sample.name):
                    one.design |= sample.design
                    found.append(one)
        else:
            loose[path] = None
    skipped = set(pass_over)
    wanted = [path for path in loose if path not in skipped]
    own = [one for files in channel_sets(wanted) for one in opened(files)]
    add_folders(own)
    make_unique(found + own)
    return found + own, failures


def of_array(pixels: Array, name: str) -> Stained:
    if pixels.ndim not in (2, 3) or not pixels.size or pixels.dtype.kind not in "uif":
        raise MitoflowError(
            f"{name}: expected numbers with axes (C, Y, X), not shape {pixels.shape}"
        )
    scene = Scene.of(pixels.reshape(1, -1, *pixels.shape[-2:]))
    sources = [[Source(None, scene, channel=c)] for c in range(len(scene.channels))]
    return Stained(name, list(scene.channels), sources)


def channel_sets(paths: Sequence[Path]) -> list[Files]:
    """Files whose names differ only in a channel's token belong together."""
    stacks: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for path in paths:
        stacks[identity(path)].append(path)
    families: dict[str, Files] = defaultdict(dict)
    for planes in stacks.values():
        for token in channel_tokens(planes[0]):
            families[token.rest][token.text] = planes
    sets, placed = [], set[Path]()
    for planes in stacks.values():
        if planes[0] not in placed:
            own = max((families[t.rest] for t in channel_tokens(planes[0])), key=len, default={})
            sets.append(own if len(own) > 1 else {"": planes})
            placed |= {one[0] for one in sets[-1].values()}
    return sets


def with_siblings(images: Sequence[Path]) -> list[Files]:
    """For each file that a table names, its other channels from the same folder."""
    folders = {image.parent for image in images if channel_tokens(image) and image.is_file()}
    beside = [path for folder in folders for path in sorted(folder.iterdir()) if is_image(path)]
    sets = {path: files for files in channel_sets(beside) for own in files.values() for path in own}
    return [sets.get(image, {"": [image]}) for image in images]


def open_stained(files: Files, planes: Planes, name: str = "") -> list[Stained]:
    """One for each position and time point."""
    scenes = {path: open_scenes(path, planes) for own in files.values() for path in own}
    first, found = next(iter(scenes)), []
    layout = [(scene.shape, scene.times) for scene in scenes[first]]
    for path, own in scenes.items():
        if [(scene.shape, scene.times) for scene in own] != layout:
            raise MitoflowError(f"{path}: its size differs from that of {first.name}")
    name = (
        name
        or first.stem.replace(next(iter(files)), "", 1).replace("__", "_").strip("_- .")
        or first.stem
    )
    for position, scene in enumerate(scenes[first]):
        if "" in files:
            channels, parts = (
                list(scene.channels),
                [(files[""], c) for c in range(len(scene.channels))],
            )
        else:  # a stain saved in its colour is the brightest of the three
            channels = [Channel(token) for token in files]
            parts = [(own, -scenes[own[0]][position].photograph) for own in files.values()]
        for time in range(scene.times):
            sources = [
                [Source(p, scenes[p][position], position, time, c) for p in own] for own, c in parts
            ]
            design = design_in_name(first) | ({"time": str(time)} if scene.times > 1 else {})
            ending = f"_s{position + 1}" * (len(layout) > 1) + f"_t{time}" * (scene.times > 1)
            found.append(Stained(name + ending, channels, sources, design))
    return found
