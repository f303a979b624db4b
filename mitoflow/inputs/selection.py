"""What an assay needs of the inputs, with what the user has said about them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from mitoflow.imaging.formats import Planes, open_scenes
from mitoflow.imaging.scene import Scene, UnnamedPlanes
from mitoflow.inputs import sidecars
from mitoflow.inputs.channel_tokens import channel_slots
from mitoflow.inputs.file_names import read_name
from mitoflow.inputs.measured import measured_channels

TIMED = re.compile(r"(?<![a-z])t\d", re.IGNORECASE)  # one time point, so its planes are not


@dataclass(frozen=True)
class Selection:
    stain: Literal["dna", "transmitted", "all"] = "dna"
    movies: bool = False  # otherwise each time point is a source of its own
    dna: str | int | None = None
    cytoskeleton: str | int | None = None
    measure: Sequence[str | int] = ()
    channel: str | int | None = None  # the transmitted light
    planes: Planes | None = None
    interval: float | None = None  # minutes
    pixel_size: float | None = None  # µm
    strict: bool = True  # stop at files that show the same cells for no stated reason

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

    @cached_property
    def markers(self) -> dict[str, str]:
        """The channels to measure, by their names in the tables."""
        return measured_channels(self.measure)

    def open(self, path: Path) -> list[Scene]:
        """The planes of a stack that does not name them are the axis that is asked for, if any."""
        if self.planes:
            return open_scenes(path, self.planes)
        named = self.first, self.second, *self.markers.values()
        numbers = [int(text) for text in named if text and text.isdecimal()]
        if sidecars.is_z_series(path):
            return open_scenes(path, "z")
        try:
            scenes = open_scenes(path)
        except UnnamedPlanes:
            if not (self.movies or numbers or self.stain == "all"):
                raise
            return open_scenes(path, "time" if self.movies else "channels")
        scene = scenes[0]
        if self.movies and scene.times == 1 and not TIMED.search(path.stem):
            # tifffile stores three or four plain planes as the samples of a colour picture.
            samples = not scene.photograph and len(scene.channels) in (3, 4)
            if scene.assumed_z or samples:
                return open_scenes(path, "time")
        beyond = scene.assumed_z and len(scene.channels) == 1 and max(numbers, default=0) > 1
        # Of `C1-a` and `C2-a`, the number means a file.
        if beyond and all(token.number is None for _, token in channel_slots(read_name(path))):
            return open_scenes(path, "channels")
        return scenes


def is_stack(path: Path) -> bool:
    """Whether `--planes` has a meaning within this file."""
    try:
        return open_scenes(path)[0].assumed_z > 0
    except UnnamedPlanes:
        return True
