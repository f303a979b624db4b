"""Arrays of whole numbers as JSON, in a form that a browser unpacks by itself."""

import base64
import zlib
from typing import Any

import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs

Packed = dict[str, Any]


def pack(values: Array) -> Packed:
    """`values` are uint8, int16 or int32, of any shape."""
    content = zlib.compress(values.astype(values.dtype.newbyteorder("<")).tobytes(), 1)
    text = base64.b64encode(content).decode()
    return {"type": values.dtype.name, "shape": list(values.shape), "data": text}


def unpack(packed: Packed) -> Array:
    content = zlib.decompress(base64.b64decode(packed["data"]))
    return np.frombuffer(content, np.dtype(packed["type"]).newbyteorder("<")).reshape(
        packed["shape"]
    )


def pack_runs(mask: Runs) -> Packed:
    """(4, runs): the steps in id, row, start and end, one object after another."""
    order = np.argsort(mask.ids, kind="stable")
    columns = (mask.ids, mask.rows, mask.starts, mask.starts + mask.lengths)
    steps = np.stack([np.diff(column[order], prepend=np.int32(0)) for column in columns])
    return pack(steps.astype(np.int16 if np.abs(steps).max(initial=0) < 2**15 else np.int32))


def unpack_runs(packed: Packed, shape: tuple[int, ...]) -> Runs:
    ids, rows, starts, ends = unpack(packed).cumsum(1, np.int32)
    return Runs(shape, rows, starts, ends - starts, ids)
