"""The pages of TIFF files: whether they are whole, and what their values mean."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.mapped import SCAN_PIXELS
from mitoflow.imaging.scene import Read, naming, project

CUT_SHORT = "is truncated or damaged; copy it again from its source"
# tifffile only logs these, and goes on with fewer pages or with black in place of the loss.
LOSSES = re.compile(r"invalid page offset|corrupted (tag list|file)|invalid IFD|padded|truncated")
_logged: ContextVar[list[str] | None] = ContextVar("logged", default=None)


class Page(NamedTuple):
    path: Path
    number: int = 0
    offset: int = 0  # of its header, where a file lists them


# For each (time, channel), its Z planes.
PageMap = Mapping[tuple[int, int], Sequence[Page]]


def _intercept(record: logging.LogRecord) -> bool:
    if (logged := _logged.get()) is not None and record.levelno >= logging.ERROR:
        logged.append(record.getMessage())
    return logged is None


logging.getLogger("tifffile").addFilter(_intercept)


@contextmanager
def refusing_losses() -> Iterator[None]:
    logged: list[str] = []
    token = _logged.set(logged)
    try:
        yield
    finally:
        _logged.reset(token)
        # The first part of a message is the file's name, which may hold any word.
        if any(LOSSES.search(message.rpartition(">")[2]) for message in logged):
            raise MitoflowError(CUT_SHORT)


def check_whole(page: Any) -> None:
    ends = (
        offset + count for offset, count in zip(page.dataoffsets, page.databytecounts, strict=False)
    )
    # Tiles may be left out where a scan is empty, and strips may not.
    gaps = not page.keyframe.is_tiled and not (all(page.databytecounts) and all(page.dataoffsets))
    if gaps or max(ends, default=0) > page.parent.filehandle.size:
        raise MitoflowError(CUT_SHORT)


def decode(page: Any) -> Array:
    check_whole(page)
    if is_scan(page):
        return _mapped(page)
    return page.asarray(maxworkers=1)  # in this thread, whose log is watched


def is_scan(page: Any) -> bool:
    return bool(page.ndim == 2 and page.size > SCAN_PIXELS)


def _mapped(page: Any) -> Array:
    """From the file itself; or, if it is compressed or tiled, from a plain scratch copy."""
    if page.is_memmappable and page.keyframe.dtype.newbyteorder(page.parent.byteorder).isnative:
        return np.memmap(
            page.parent.filehandle.path, page.dtype, "r", page.dataoffsets[0], page.shape
        )
    height, width = page.shape
    with TemporaryFile() as scratch:
        segments = page.segments(maxworkers=1, buffersize=2**24)
        for (top, rows), row in groupby(segments, lambda segment: (segment[1][2], segment[2][1])):
            band = np.zeros((min(rows, height - top), width), page.dtype)
            for pixels, (*_, left, _), _ in row:
                if pixels is not None:  # a scan's empty tiles may be left out
                    part = pixels[0, : len(band), : width - left, 0]
                    band[:, left : left + part.shape[1]] = part
            scratch.write(band.data)
        scratch.flush()
        return np.memmap(scratch, page.dtype, "r", 0, page.shape)


def white_is_bright(pixels: Array, page: Any) -> Array:
    """Undo storage with white as zero. In ImageJ that is only a way to display."""
    if page.photometric != PHOTOMETRIC.MINISWHITE or page.is_imagej or pixels.dtype.kind != "u":
        return pixels
    return 2**page.bitspersample - 1 - pixels


def palette(page: Any) -> Array | None:
    """(256, 3) uint8, if the page's values stand for colours and are not themselves intensities."""
    if page.photometric != PHOTOMETRIC.PALETTE or page.bitspersample > 8 or page.is_lsm:
        return None
    colours = np.asarray(page.colormap).T
    colours = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
    # A look-up table such as Fire changes smoothly, and quantised colours do not.
    smooth = np.abs(np.diff(colours.astype(int), axis=0)).sum(0).max() < 5 * 255
    return None if smooth and (page.is_imagej or page.is_stk or page.is_metaseries) else colours


def page_in(file: Any, page: Page) -> Any:
    if page.offset:
        file.filehandle.seek(page.offset)
        return tifffile.TiffPage(file, index=0)
    try:
        return file.pages[page.number]
    except IndexError:
        raise MitoflowError(f"plane {page.number + 1} is missing") from None


@contextmanager
def reading_pages(pages: PageMap, depths: Sequence[int], samples: int) -> Iterator[Read]:
    """`depths` is the number of Z planes that each channel should have."""
    with ExitStack() as closing:
        opened: dict[Path, Any] = {}  # the last alone, since a set can have thousands

        def plane(page: Page, sample: int) -> Array:
            if page.path not in opened and not page.path.is_file():
                raise MitoflowError(f"a part of its image is missing: {page.path}")
            with naming(page.path), refusing_losses():
                if page.path not in opened:
                    closing.close()
                    opened.clear()
                    opened[page.path] = closing.enter_context(tifffile.TiffFile(page.path))
                found = page_in(opened[page.path], page)
                pixels = white_is_bright(decode(found), found)
            return pixels.take(sample, found.axes.index("S")) if samples > 1 else pixels

        def read(time: int, channel: int) -> Array:
            stored, sample = divmod(channel, samples)
            stack = pages.get((time, stored), ())
            if len(stack) < max(1, depths[stored]):
                raise MitoflowError(
                    f"a plane of channel {stored + 1} is missing at time point {time}"
                )
            return project(plane(page, sample) for page in stack)

        yield read
