"""One reader for each family of files. Axes come from the metadata."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Literal

from mitoflow import disk
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.scene import MOST_TIMES, Read, Scene, check_size, naming

Planes = Literal["channels", "z", "time"]  # what the planes of a TIFF that does not say are
READERS = {
    **dict.fromkeys([".tif", ".tiff", ".btf", ".tf2", ".tf8", ".lsm", ".stk", ".qptiff"], "tiff"),
    **dict.fromkeys([".png", ".jpg", ".jpeg", ".bmp"], "picture"),
    **dict.fromkeys([".dv", ".r3d"], "deltavision"),
    ".czi": "zeiss",
    ".nd2": "nikon",
    ".lif": "leica",
    ".zarr": "ome_zarr",
}
VIDEOS = dict.fromkeys([".mp4", ".m4v", ".avi", ".mov", ".mkv"], "video")
UNREADABLE = {
    **dict.fromkeys([".oir", ".oib", ".oif", ".vsi", ".ets"], "an Olympus file"),
    **dict.fromkeys([".lof", ".xlef", ".lei", ".scn"], "a Leica file other than LIF"),
    **dict.fromkeys([".svs", ".ndpi", ".mrxs", ".bif", ".vms"], "a slide scanner's file"),
    **dict.fromkeys([".ics", ".ids"], "an ICS image"),
    **dict.fromkeys([".cif", ".rif"], "an Amnis file"),
    **dict.fromkeys([".sld", ".sldy"], "a SlideBook file"),
    **dict.fromkeys([".dcm", ".mrc", ".nrrd", ".nii", ".pic"], "a volume"),
    **dict.fromkeys([".jp2", ".jxr", ".gif", ".webp", ".heic", ".psd", ".pgm"], "a picture"),
    **dict.fromkeys([".c01", ".dib"], "a Cellomics image"),
    ".ims": "an Imaris file",
    ".zvi": "an AxioVision file",
    ".flex": "an Opera file",
    ".mvd2": "a Volocity file",
    ".dcimg": "a Hamamatsu file",
}


def is_image(path: Path) -> bool:
    """By its name. A folder that ends in `.zarr` is an image too."""
    return path.suffix.lower() in READERS


def looks_like_image(path: Path) -> bool:
    """Also true of the kinds that `open_scenes` refuses, saying how to convert them."""
    return is_image(path) or path.suffix.lower() in UNREADABLE


def open_scenes(path: Path, planes: Planes | None = None) -> list[Scene]:
    """The positions that have pixels in a file, from headers alone."""
    readers, suffix = READERS | VIDEOS, path.suffix.lower()
    if not (path.is_dir() if suffix == ".zarr" else path.is_file()):
        raise MitoflowError(f"{path}: no such file")
    if suffix in UNREADABLE:
        raise MitoflowError(
            f"{path}: this is {UNREADABLE[suffix]}, which mitoflow does not read; "
            "save it as OME-TIFF, in the microscope's software or with Bio-Formats in Fiji"
        )
    if suffix not in readers:
        raise MitoflowError(f"{path}: not one of the image types {', '.join(readers)}")
    read_header = partial(_scenes, readers[suffix], planes)
    with naming(path):
        scenes = read_header(path)
        if not scenes:
            raise MitoflowError("holds no image")
        for scene in scenes:
            check_size(scene.shape)
            if scene.times > MOST_TIMES:
                raise MitoflowError(
                    f"declares {scene.times:,} time points, over the limit of {MOST_TIMES:,}"
                )
    return [
        _reachable(
            scene if scene.files else replace(scene, files=(path,), number=number),
            path,
            read_header,
        )
        for number, scene in enumerate(scenes)
    ]


def _scenes(reader: str, planes: Planes | None, path: Path) -> list[Scene]:
    return import_module(f"{__name__}.{reader}").scenes(path, planes)


def _reachable(scene: Scene, path: Path, read_header: Callable[[Path], list[Scene]]) -> Scene:
    """It can be read from a cluster's worker too, and its errors name the file."""
    return replace(scene, reading=partial(_reading, scene, path, read_header))


@contextmanager
def _reading(
    scene: Scene, path: Path, read_header: Callable[[Path], list[Scene]]
) -> Iterator[Read]:
    def opening_copy(copy: Path) -> AbstractContextManager[Read]:
        copied = read_header(copy)[scene.number]
        if copied.layout != scene.layout or copied.files not in ((), (copy,)):
            raise MitoflowError("is read differently without the files beside it")
        return copied.reading()

    # An image of an OME-Zarr plate is a folder that can be read by itself.
    alone = scene.files == (path,) or path.suffix.lower() == ".zarr"
    with ExitStack() as open_files:
        with naming(path):
            opened = disk.home.opened(
                scene.reading, scene.files[0], opening_copy if alone else None
            )
            inner = open_files.enter_context(opened)

        def read(time: int, channel: int) -> Array:
            with naming(path):
                return inner(time, channel)

        yield read
