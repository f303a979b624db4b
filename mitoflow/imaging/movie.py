"""Frames in order, read one at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.scene import Read, Scene, project

Loader = Callable[[], Array]


@dataclass(frozen=True)
class Movie:
    """Either one scene that holds every frame, or for each frame the scenes of its Z planes."""

    scenes: Sequence[Sequence[Scene]]
    channel: int | None = 0  # None is a photograph's three colours, as (Y, X, 3)
    label: str = "array"

    @classmethod
    def of(cls, frames: Array, label: str = "array") -> "Movie":
        if frames.ndim != 3 or not frames.size or frames.dtype.kind not in "uif":
            raise MitoflowError(
                f"{label}: expected numbers with axes (T, Y, X), "
                f"not {frames.dtype} of shape {frames.shape}"
            )
        return cls([[Scene.of(frames[:, None])]], 0, label)

    @property
    def first(self) -> Scene:
        return self.scenes[0][0]

    def __len__(self) -> int:
        return len(self.scenes) * self.first.times

    def loaders(self, numbers: Iterable[int] | None = None) -> Iterator[Loader]:
        """For each frame a function that gives it. Frames that are files decode in that call."""
        numbers = range(len(self)) if numbers is None else numbers
        if len(self.scenes) > 1:
            yield from (partial(self._file, number) for number in numbers)
            return
        with self.first.reading() as read:
            for number in numbers:
                yield partial(np.asarray, self._plane(read, number, number))

    def frames(self, numbers: Iterable[int] | None = None) -> Iterator[Array]:
        return (load() for load in self.loaders(numbers))

    def spread(self, count: int) -> list[int]:
        """The numbers of up to `count` frames, evenly over the movie."""
        return sorted(set(np.linspace(0, len(self) - 1, count).round().astype(int).tolist()))

    def _file(self, number: int) -> Array:
        def plane(scene: Scene) -> Array:
            with scene.reading() as read:
                return self._plane(read, 0, number)

        return project(map(plane, self.scenes[number]))

    def _plane(self, read: Read, time: int, number: int) -> Array:
        if self.channel is None:
            pixels = cv2.merge([read(time, colour) for colour in range(3)])
        else:
            pixels = read(time, self.channel)
        if pixels.dtype.kind == "f" and not np.isfinite(pixels.sum(dtype=np.float64)):
            raise MitoflowError(f"{self.label}: frame {number} has pixels that are not numbers")
        return pixels
