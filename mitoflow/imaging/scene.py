"""What a file's header says of one position, and how to read its planes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array

Read = Callable[[int, int], Array]  # (time, channel) to (Y, X), with Z max-projected
LARGEST_PLANE = 1_000_000_000  # pixels
MOST_TIMES = 1_000_000
COLOURS = {
    (True, False, False): "red",
    (False, True, False): "green",
    (False, False, True): "blue",
    (False, True, True): "cyan",
    (True, False, True): "magenta",
    (True, True, False): "yellow",
    (True, True, True): "grey",
}


class UnnamedPlanes(MitoflowError):
    """A stack that does not say whether its planes are channels, depths or times."""


@dataclass(frozen=True)
class Channel:
    name: str = ""
    colour: str = ""
    emission: float | None = None  # nm


RGB = (Channel(colour="red"), Channel(colour="green"), Channel(colour="blue"))


@dataclass(frozen=True, slots=True)
class Scene:
    shape: tuple[int, int]
    dtype: str
    reading: Callable[[], AbstractContextManager[Read]]  # keeps the file open for many planes
    channels: tuple[Channel, ...] = (Channel(),)
    times: int = 1
    name: str = ""
    pixel_size: float | None = None  # µm
    photograph: bool = False  # the channels are a camera's red, green and blue
    interval: float | None = None  # minutes between time points
    files: tuple[Path, ...] = ()  # all that hold its pixels; an OME-Zarr image is one folder
    number: int = 0  # among the scenes of those files
    well: str = ""  # as the file spells it
    acquired: float | None = None  # POSIX seconds of the first plane, by the microscope's clock
    stage: tuple[float, float] | None = None  # x and y, µm
    focus: float | None = None  # z of a file that holds one plane, µm
    assumed_z: int = 0  # planes that are projected only because Fiji calls any stack slices
    depth: int = 1  # the Z planes that are projected

    @property
    def key(self) -> tuple[tuple[Path, ...], int]:
        """The same for one image, whichever of its files it was opened through."""
        return self.files, self.number

    @property
    def layout(self) -> tuple[object, ...]:
        return self.shape, self.dtype, self.channels, self.times, self.depth, self.pixel_size

    def read(self, time: int, channel: int) -> Array:
        with self.reading() as read:
            return read(time, channel)

    @classmethod
    def of(cls, planes: Array) -> "Scene":
        """An array with the axes (T, C, Y, X)."""
        check_size(planes.shape[2:])
        return cls(
            (planes.shape[2], planes.shape[3]),
            str(planes.dtype),
            lambda: nullcontext(lambda time, channel: planes[time, channel]),
            (Channel(),) * planes.shape[1],
            len(planes),
        )


def colour_name(red: float, green: float, blue: float) -> str:
    half = max(red, green, blue) * 0.75
    return COLOURS.get((red > half, green > half, blue > half), "")


def project(planes: Iterable[Array]) -> Array:
    """The maximum over planes, holding only two of them at a time."""
    remaining = iter(planes)
    brightest = next(remaining)
    for plane in remaining:
        brightest = np.maximum(brightest, plane)
    return brightest


def check_size(shape: tuple[int, ...]) -> None:
    if shape[0] * shape[1] > LARGEST_PLANE:
        raise MitoflowError(
            f"{shape[1]} x {shape[0]} px is over the limit of {LARGEST_PLANE:,} px a plane"
        )


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Turn whatever a reader raises on a bad file into an error that names the file."""
    try:
        yield
    except MitoflowError as error:
        named = str(error).startswith(str(path))
        raise type(error)(str(error) if named else f"{path}: {error}") from None
    except Exception as error:  # each decoder has its own types
        cause = str(error) or type(error).__name__
        raise MitoflowError(f"{path}: cannot be read; is it damaged? ({cause})") from None
