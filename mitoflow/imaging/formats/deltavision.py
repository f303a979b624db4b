"""DeltaVision."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from mrc import DVFile

from mitoflow.imaging import Array
from mitoflow.imaging.formats import Planes, units
from mitoflow.imaging.scene import Channel, Read, Scene


def scenes(path: Path, planes: Planes | None) -> list[Scene]:
    with DVFile(path) as file:
        sizes, header, clock = file.sizes, file.hdr, {}
        waves = [getattr(header, f"wave{number + 1}", 0) for number in range(sizes["C"])]
        if file.ext_hdr and sizes["T"] > 1:
            stride = int(np.prod(file.shape[file.axes.index("T") + 1 : 3]))
            clock = {
                time: file.ext_hdr.frame(time * stride).timeStampSeconds
                for time in (0, sizes["T"] - 1)
            }
        scene = Scene(
            (sizes["Y"], sizes["X"]),
            file.dtype.name,
            partial(_reading, path),
            tuple(Channel(f"{nm} nm", emission=nm) if nm > 0 else Channel() for nm in waves),
            sizes["T"],
            pixel_size=units.microns(header.dx, "um"),
            interval=units.mean_interval(clock),
            depth=sizes["Z"],
        )
    return [scene]


@contextmanager
def _reading(path: Path) -> Iterator[Read]:
    with DVFile(path) as file:

        def read(time: int, channel: int) -> Array:
            wanted = {"T": time, "C": channel}
            stack = file.data[tuple(wanted.get(axis, slice(None)) for axis in file.axes)]
            return np.array(stack.max(0), file.dtype.name)

        yield read
