"""Turned, mirrored, shifted and zoomed views of a stack of planes."""

from dataclasses import dataclass

import cv2
import numpy as np

from mitoflow.imaging import Array


@dataclass(frozen=True)
class Warp:
    degrees: float = 0.0
    mirrored: bool = False
    zoom: float = 1.0
    shift: tuple[float, float] = (0.0, 0.0)  # (x, y) of the view's centre from the source's

    @classmethod
    def drawn(cls, random: np.random.Generator, shift: float = 0, zoom: float = 1) -> "Warp":
        """Any angle and handedness, within `shift` px and a factor of `zoom`."""
        x, y = random.uniform(-shift, shift, 2)
        factor = zoom ** random.uniform(-1, 1)
        return cls(random.uniform(0, 360), bool(random.integers(2)), factor, (x, y))

    def __call__(self, planes: Array, side: int, border: int = cv2.BORDER_REFLECT) -> Array:
        """(N, Y, X) to float32 (N, side, side), about the centre, the same for every plane."""
        angle = np.radians(self.degrees)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        turn = turn * [-1 if self.mirrored else 1, 1] / self.zoom
        centre = (np.array(planes.shape[:0:-1]) - 1) / 2 + self.shift
        matrix = np.column_stack([turn, centre - turn.sum(1) * (side - 1) / 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        views = np.empty((len(planes), side, side), np.float32)
        for plane, view in zip(planes.astype(np.float32, copy=False), views, strict=True):
            cv2.warpAffine(plane, matrix, (side, side), view, flags, border)
        return views
