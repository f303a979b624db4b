"""The unit of work: one field of view or one movie, with where its pixels are."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.mapped import bands
from mitoflow.imaging.movie import Movie
from mitoflow.imaging.scene import Channel, Read, Scene, project
from mitoflow.statistics.design import Design

BRIGHTEST = -1  # in place of a channel: a stain that was saved in colour


@dataclass(frozen=True, slots=True)
class Plane:
    """One channel of one scene in a file, or in an array."""

    path: Path | None
    scene: Scene
    position: int = 0
    time: int = 0
    channel: int = 0
    guessed: bool = False  # taken by its colour in a photograph, so its content must be checked

    @property
    def label(self) -> str:
        return str(self.path or "array")

    def read(self, channel: int | None = None) -> Array:
        """(Y, X)"""
        channel = self.channel if channel is None else channel
        wanted = range(len(self.scene.channels)) if channel == BRIGHTEST else [channel]
        pixels = project(self.scene.read(self.time, index) for index in wanted)
        if pixels.dtype.kind == "f" and not all(np.isfinite(band).all() for band in bands(pixels)):
            raise MitoflowError(f"{self.label}: some pixels are not numbers (NaN or infinite)")
        return pixels


@dataclass(slots=True)
class Source:
    """`planes` has the axes (T, C, Z). T and Z are longer than 1 only where they run over files.

    The channels are the selected ones: the DNA and then any cytoskeleton, a movie's one, or all.
    """

    name: str
    planes: list[list[list[Plane]]]
    channels: list[Channel] = field(default_factory=lambda: [Channel()])
    design: Design = field(default_factory=dict)
    label: str = "array"  # the file or folder, for messages
    home: Path = field(default_factory=Path)  # the folder whose name may be its condition
    stem: str = ""  # the name as it is safe to use for files
    mask: Path | Array | None = None
    interval: float | None = None  # minutes
    pixel_size: float | None = None  # µm
    imaged_channels: int = 1  # of which `channels` were selected
    markers: dict[str, list[Plane]] = field(default_factory=dict)  # Z planes of stains to measure

    @property
    def first(self) -> Plane:
        return self.planes[0][0][0]

    @property
    def scene(self) -> Scene:
        return self.first.scene

    @property
    def paths(self) -> list[Path]:
        """The files of its pixels, and last that of its mask."""
        files = [*self.image_paths, *_files(self.markers.values()), self.mask]
        return list(dict.fromkeys(path for path in files if isinstance(path, Path)))

    @property
    def image_paths(self) -> list[Path]:
        """Those that its objects are found in, whatever else is measured in them."""
        return _files(stack for frame in self.planes for stack in frame)

    @property
    def channel_names(self) -> list[str]:
        """A channel without a name goes by its colour, or its number from 1."""
        names = [channel.name or channel.colour for channel in self.channels]
        distinct = all(names) and len(set(names)) == len(names)
        return names if distinct else [str(number + 1) for number in range(len(names))]

    @property
    def movie(self) -> Movie:
        channel = None if self.first.channel == BRIGHTEST else self.first.channel
        scenes = [[z.scene for z in frame[0]] for frame in self.planes]
        if len(scenes) == 1 and len(scenes[0]) > 1:  # each Z plane is a file of all frames
            scenes = [[replace(self.scene, reading=partial(_projecting, scenes[0]))]]
        return Movie(scenes, channel, self.label)

    def read(self, channels: Sequence[int]) -> Array:
        """(C, Y, X), max-projected."""
        return np.stack([self._projected(channel) for channel in channels])

    def read_dna(self) -> Array:
        """(Y, X), max-projected."""
        pixels = self._projected(0)
        if self.first.guessed:
            _check_blue(self.first, pixels)
        return pixels

    def read_cytoskeleton(self) -> Array | None:
        """(Y, X), max-projected, if the user has named such a stain."""
        return self._projected(1) if len(self.channels) > 1 else None

    def read_marker(self, name: str) -> Array:
        """(Y, X), max-projected."""
        return project(plane.read() for plane in self.markers[name])

    def _projected(self, channel: int) -> Array:
        return project(plane.read() for plane in self.planes[0][channel])


def _files(stacks: Iterable[Sequence[Plane]]) -> list[Path]:
    planes = (plane for stack in stacks for plane in stack)
    return [path for plane in planes for path in (plane.path, *plane.scene.files) if path]


@contextmanager
def _projecting(scenes: Sequence[Scene]) -> Iterator[Read]:
    with ExitStack() as open_files:
        readers = [open_files.enter_context(scene.reading()) for scene in scenes]
        yield lambda time, channel: project(read(time, channel) for read in readers)


def _contrast(pixels: Array) -> float:
    return float(pixels[::2, ::2].std())


def _check_blue(plane: Plane, blue: Array) -> None:
    others = {"red": _contrast(plane.read(0)), "green": _contrast(plane.read(1))}
    lit = [colour for colour, contrast in others.items() if contrast > 8 * _contrast(blue)]
    if lit:
        raise MitoflowError(
            f"{plane.label}: the blue channel of this image is empty; say which colour is DNA "
            f"with --dna {' or --dna '.join(lit)}"
        )
