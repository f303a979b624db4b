"""Nikon ND2."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import nd2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.formats import Planes
from mitoflow.imaging.scene import RGB, Channel, Read, Scene, colour_name, project


def scenes(path: Path, planes: Planes | None) -> list[Scene]:
    with nd2.ND2File(path) as file:
        described = file.metadata.channels
        channels = tuple(
            Channel(one.channel.name, colour_name(*one.channel.color[:3])) for one in described
        )
        calibrated = described[0].volume.axesCalibrated[0]
        interval = _interval(file)
        return [
            Scene(
                (file.sizes["Y"], file.sizes["X"]),
                str(file.dtype),
                partial(_reading, path, position),
                RGB if file.is_rgb else channels,
                file.sizes.get("T", 1),
                pixel_size=file.voxel_size().x if calibrated else None,
                photograph=file.is_rgb,
                interval=interval,
            )
            for position in range(file.sizes.get("P", 1))
        ]


def _interval(file: Any) -> float | None:
    """By the frames' own clock, since a microscope can fall behind the period that was set."""
    last = file.sizes.get("T", 1) - 1
    if not last or file.is_legacy:
        return None
    times = [place.get("T") for place in file.loop_indices]
    start, end = (
        file.frame_metadata(times.index(time)).channels[0].time.relativeTimeMs for time in (0, last)
    )
    return (end - start) / last / 60_000 if end > start else None


@contextmanager
def _reading(path: Path, position: int) -> Iterator[Read]:
    with nd2.ND2File(path) as file:
        shape = file.sizes["Y"], file.sizes["X"]
        numbers = defaultdict(list)
        for number, place in enumerate(file.loop_indices):
            numbers[place.get("P", 0), place.get("T", 0)].append(number)

        def plane(number: int, channel: int) -> Array:
            frame = file.read_frame(number)  # a view of the open file, so it is copied
            if file.is_rgb:  # stored as blue, green, red
                return np.array(frame.reshape(-1, *shape, 3)[0, ..., 2 - channel])
            return np.array(frame.reshape(-1, *shape)[channel])

        yield lambda time, channel: project(plane(n, channel) for n in numbers[position, time])
