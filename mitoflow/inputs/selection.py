"""What an assay needs of the inputs, with what the user has said about them."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mitoflow.errors import MitoflowError
from mitoflow.imaging.formats import Planes, open_scenes
from mitoflow.imaging.scene import Scene


@dataclass(frozen=True)
class Selection:
    stain: Literal["dna", "transmitted", "all"] = "dna"
    movies: bool = False  # otherwise each time point is a source of its own
    dna: str | int | None = None
    cytoskeleton: str | int | None = None
    channel: str | int | None = None  # the transmitted light
    planes: Planes | None = None
    interval: float | None = None  # minutes
    pixel_size: float | None = None  # µm

    @property
    def option(self) -> str:
        """The option that names the first channel."""
        return "--channel" if self.stain == "transmitted" else "--dna"

    @property
    def first(self) -> str | None:
        wanted = {"dna": self.dna, "transmitted": self.channel}.get(self.stain)
        return None if wanted is None else str(wanted)

    @property
    def second(self) -> str | None:
        unused = self.cytoskeleton is None or self.movies or self.stain != "dna"
        return None if unused else str(self.cytoskeleton)

    def open(self, path: Path) -> list[Scene]:
        """The planes of a stack that does not name them are the axis that is asked for, if any."""
        if self.planes or self.movies:
            return open_scenes(path, self.planes or "time")
        if self.stain == "all" or (self.first or "").isdecimal() or (self.second or "").isdecimal():
            with suppress(MitoflowError):
                return open_scenes(path)
            return open_scenes(path, "channels")
        return open_scenes(path)
