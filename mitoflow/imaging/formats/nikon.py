"""Nikon ND2."""

from functools import partial
from pathlib import Path

import nd2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.formats import Planes
from mitoflow.imaging.scene import RGB, Channel, Scene, colour_name, project


def scenes(path: Path, planes: Planes | None) -> list[Scene]:
    with nd2.ND2File(path) as file:
        described = file.metadata.channels
        channels = tuple(
            Channel(one.channel.name, colour_name(*one.channel.color[:3])) for one in described
        )
        calibrated = described[0].volume.axesCalibrated[0]
        return [
            Scene(
                (file.sizes["Y"], file.sizes["X"]),
                str(file.dtype),
                partial(_read, path, position),
                RGB if file.is_rgb else channels,
                file.sizes.get("T", 1),
                pixel_size=file.voxel_size().x if calibrated else None,
                photograph=file.is_rgb,
            )
            for position in range(file.sizes.get("P", 1))
        ]


def _read(path: Path, position: int, time: int, channel: int) -> Array:
    with nd2.ND2File(path) as file:
        shape = file.sizes["Y"], file.sizes["X"]

        def plane(number: int) -> Array:
            frame = file.read_frame(number)  # a view of the open file, so it is copied
            if file.is_rgb:  # stored as blue, green, red
                return np.array(frame.reshape(-1, *shape, 3)[0, ..., 2 - channel])
            return np.array(frame.reshape(-1, *shape)[channel])

        return project(
            plane(number)
            for number, place in enumerate(file.loop_indices)
            if (place.get("P", 0), place.get("T", 0)) == (position, time)
        )
