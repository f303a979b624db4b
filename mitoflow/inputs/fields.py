"""The unit of work: one field of view, with where its pixels are."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.scene import Scene, project
from mitoflow.inputs.file_names import home_folder
from mitoflow.statistics.design import Design

BRIGHTEST = -1  # in place of a channel: at each pixel, the brightest of them


@dataclass(frozen=True)
class Source:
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
        channel = self.channel if channel is None else channel
        wanted = range(len(self.scene.channels)) if channel == BRIGHTEST else [channel]
        pixels = project(self.scene.read(self.time, one) for one in wanted)
        if pixels.dtype.kind == "f" and not np.isfinite(pixels.sum(dtype=np.float64)):
            raise MitoflowError(f"{self.label}: some pixels are not numbers (NaN or infinite)")
        return pixels


@dataclass
class Field:
    """A channel has several sources where each Z plane is a file of its own."""

    name: str
    dna: list[Source]
    cytoskeleton: list[Source] = field(default_factory=list)
    design: Design = field(default_factory=dict)
    mask: Path | None = None
    stem: str = ""  # the name as it is safe to use for files

    @property
    def scene(self) -> Scene:
        return self.dna[0].scene

    @property
    def paths(self) -> list[Path]:
        found = [*(source.path for source in (*self.dna, *self.cytoskeleton)), self.mask]
        return list(dict.fromkeys(path for path in found if path))

    @property
    def home(self) -> Path:
        return home_folder(self.paths[0])

    def read_dna(self) -> Array:
        pixels = project(source.read() for source in self.dna)
        if self.dna[0].guessed:
            _check_blue(self.dna[0], pixels)
        return pixels

    def read_cytoskeleton(self, dna: Array) -> Array | None:
        if not self.cytoskeleton:
            return None
        pixels = project(source.read() for source in self.cytoskeleton)
        if self.cytoskeleton[0].guessed and not _a_stain_of_its_own(pixels, dna):
            return None
        return pixels


def array_field(pixels: Array, name: str) -> Field:
    if pixels.ndim != 2 or not pixels.size or pixels.dtype.kind not in "uif":
        raise MitoflowError(
            f"{name}: expected the DNA channel as numbers with axes (Y, X), "
            f"not {pixels.dtype} of shape {pixels.shape}"
        )
    return Field(name, [Source(None, Scene.of(pixels[None, None]))])


def _contrast(pixels: Array) -> float:
    return float(pixels[::2, ::2].std())


def _check_blue(source: Source, blue: Array) -> None:
    others = {"red": _contrast(source.read(0)), "green": _contrast(source.read(1))}
    lit = [colour for colour, contrast in others.items() if contrast > 8 * _contrast(blue)]
    if lit:
        raise MitoflowError(
            f"{source.label}: the blue of this picture is empty; "
            f"say which colour is DNA with --dna {' or --dna '.join(lit)}"
        )


def _a_stain_of_its_own(red: Array, blue: Array) -> bool:
    """False for the red of a grey picture, and for the traces that JPEG leaves in a blue one."""
    if _contrast(red) <= 0.08 * _contrast(blue):
        return False
    return not _contrast(blue) or np.corrcoef(red[::4, ::4].flat, blue[::4, ::4].flat)[0, 1] < 0.97
