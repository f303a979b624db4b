"""Nikon ND2."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import nd2
import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import Planes, units
from mitoflow.imaging.scene import RGB, Channel, Read, Scene, colour_name, project


def scenes(path: Path, planes: Planes | None) -> list[Scene]:
    with nd2.ND2File(path) as file:
        described = file.metadata.channels
        channels = tuple(
            Channel(channel.name, colour_name(*channel.color[:3]), channel.emissionLambdaNm or None)
            for channel in (entry.channel for entry in described)
        )
        calibrated = described[0].volume.axesCalibrated[0]
        interval, names = _interval(file), _position_names(file)
        return [
            Scene(
                (file.sizes["Y"], file.sizes["X"]),
                str(file.dtype),
                partial(_reading, path, position),
                RGB if file.is_rgb else channels,
                file.sizes.get("T", 1),
                name,
                pixel_size=file.voxel_size().x if calibrated else None,
                photograph=file.is_rgb,
                interval=interval,
                well=well,
                depth=file.sizes.get("Z", 1),
            )
            for position, (name, well) in enumerate(
                zip(names, units.wells_named(names), strict=True)
            )
        ]


def _position_names(file: Any) -> list[str]:
    loops = [loop for loop in file.experiment if loop.type == "XYPosLoop"]
    names = [point.name or "" for loop in loops for point in loop.parameters.points]
    count = file.sizes.get("P", 1)
    return names if len(names) == count else [""] * count


def _interval(file: Any) -> float | None:
    last = file.sizes.get("T", 1) - 1
    if not last or file.is_legacy:
        return None
    times = [place.get("T") for place in file.loop_indices]
    frames = {time: file.frame_metadata(times.index(time)) for time in (0, last)}
    return units.mean_interval(
        {time: frame.channels[0].time.relativeTimeMs / 1000 for time, frame in frames.items()}
    )


def _is_stand_in(frame: Array) -> bool:
    """For a frame that the file lacks, nd2 makes up zeros, which are no view of the file."""
    owner: Any = frame
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner is None and not frame.any()


@contextmanager
def _reading(path: Path, position: int) -> Iterator[Read]:
    with nd2.ND2File(path) as file:
        shape = file.sizes["Y"], file.sizes["X"]
        numbers = defaultdict(list)
        for number, place in enumerate(file.loop_indices):
            numbers[place.get("P", 0), place.get("T", 0)].append(number)

        def plane(number: int, channel: int) -> Array:
            frame = file.read_frame(number)  # a view of the open file, so it is copied
            if _is_stand_in(frame):
                raise MitoflowError(
                    f"frame {number + 1} is missing; was the acquisition interrupted?"
                )
            if file.is_rgb:  # stored as blue, green, red
                return np.array(frame.reshape(-1, *shape, 3)[0, ..., 2 - channel])
            return np.array(frame.reshape(-1, *shape)[channel])

        yield lambda time, channel: project(plane(n, channel) for n in numbers[position, time])
