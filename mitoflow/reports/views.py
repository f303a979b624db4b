"""What is kept of a source so that the page can show it: plain pictures, and outlines as runs.

The browser draws the outlines and cuts each object's card, so one picture serves them all.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.imaging.mapped import every, window_of
from mitoflow.imaging.resample import resize, scaled_shape
from mitoflow.reports.packing import pack_runs
from mitoflow.reports.pictures import OVERLAY_SIDE, displayed, jpeg

View = dict[str, Any]  # JSON, kept in a record
Window = tuple[int, int, int, int]  # x, y, width, height
LARGEST_WHOLE, TILE = 4096, 2048  # a scan is kept in tiles, under an overview


@dataclass(frozen=True)
class Plane:
    pixels: Array  # (Y, X)
    black: float
    white: float
    label: str = ""
    channel: int | None = None  # for `Source.read`; None is the DNA, or the movie
    frame: int | None = None
    linear: bool = False  # transmitted light has no dim objects to lift

    @classmethod
    def of(cls, pixels: Array, label: str = "", **place: Any) -> "Plane":
        """With levels that leave out the darkest and the brightest thousandth."""
        step = max(1, max(pixels.shape) // 256)
        black, white = np.percentile(every(pixels, step), [0.1, 99.9]).tolist()
        return cls(pixels, black, white if white > black else black + 1, label, **place)

    def window(self, x: int, y: int, width: int, height: int) -> Array:
        part = window_of(self.pixels, np.s_[y : y + height, x : x + width])
        return displayed(part, self.black, self.white, self.linear)

    @cached_property
    def whole(self) -> Array:
        """8-bit grey; a scan is shrunk."""
        pixels, side = self.pixels, max(self.pixels.shape)
        if side > LARGEST_WHOLE:
            resizable = pixels.dtype in (np.uint8, np.uint16)
            shape = scaled_shape(pixels.shape, OVERLAY_SIDE / side)
            pixels = every(pixels, max(1, side // (2 * OVERLAY_SIDE)))
            pixels = resize(pixels if resizable else pixels.astype("f4", copy=False), shape)
        return displayed(pixels, self.black, self.white, self.linear)


def keep_view(
    keep: Callable[[str, bytes], None],
    planes: Sequence[Plane],
    card_side: float,
    pixel_size: float | None = None,
    frames: int | None = None,
    interval: float | None = None,
    outlines: Runs | None = None,
    marks: Runs | None = None,
) -> View:
    """Keep each plane's pictures, and return what a record must hold as its `view`.

    `card_side` is the side, in px, of a square that shows an object with its surroundings.
    Id i of `outlines` is the i-th object. `marks` are small things that belong to objects.
    """
    described = []
    for number, plane in enumerate(planes, 1):
        name, tiles = f"plane{number}", list(_tiles(plane.pixels.shape))
        keep(name, jpeg(plane.whole))
        for place, tile in enumerate(tiles, 1):
            keep(f"{name}_{place}", jpeg(plane.window(*tile)))
        described.append(
            {"picture": name, "tiles": tiles, "label": plane.label, "linear": plane.linear}
            | {"black": float(plane.black), "white": float(plane.white)}
            | {"channel": _whole_number(plane.channel), "frame": _whole_number(plane.frame)}
        )
    return {
        "shape": list(planes[0].pixels.shape),
        "planes": described,
        "card_side": round(float(card_side), 1),
        "pixel_size": pixel_size,
        "frames": frames,
        "interval": interval,
        "outlines": outlines and pack_runs(outlines),
        "marks": marks and pack_runs(marks),
    }


def with_outlines(view: View, outlines: Runs, marks: Runs | None) -> View:
    return view | {"outlines": pack_runs(outlines), "marks": marks and pack_runs(marks)}


def render(pixels: Array, plane: Mapping[str, Any], window: Window) -> bytes:
    """A window of the original (Y, X) `pixels` as a PNG, at the levels of a view's `plane`."""
    shown = Plane(pixels, plane["black"], plane["white"], linear=plane["linear"]).window(*window)
    return cv2.imencode(".png", shown, [cv2.IMWRITE_PNG_COMPRESSION, 1])[1].tobytes()


def _tiles(shape: tuple[int, ...]) -> Iterator[Window]:
    height, width = shape
    if max(shape) > LARGEST_WHOLE:
        for y, x in product(range(0, height, TILE), range(0, width, TILE)):
            yield x, y, min(TILE, width - x), min(TILE, height - y)


def _whole_number(value: int | None) -> int | None:
    return None if value is None else int(value)
