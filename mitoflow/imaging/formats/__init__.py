"""One reader for each family of files. Axes come from the metadata, never from the shape."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Literal

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.scene import Scene, check_size, naming

Planes = Literal["channels", "z", "time"]  # what the planes of a TIFF that does not say are
READERS = {
    ".tif": "tiff",
    ".tiff": "tiff",
    ".png": "picture",
    ".jpg": "picture",
    ".jpeg": "picture",
    ".bmp": "picture",
    ".czi": "zeiss",
    ".nd2": "nikon",
    ".lif": "leica",
}


def is_image(path: Path) -> bool:
    return path.suffix.lower() in READERS


def open_scenes(path: Path, planes: Planes | None = None) -> list[Scene]:
    """The positions in a file, from its header alone."""
    if not path.is_file():
        raise MitoflowError(f"{path}: no such file")
    if not is_image(path):
        raise MitoflowError(f"{path}: not one of the image types {', '.join(READERS)}")
    reader = import_module(f"{__name__}.{READERS[path.suffix.lower()]}")
    with naming(path):
        scenes: list[Scene] = reader.scenes(path, planes)
        if not scenes:
            raise MitoflowError("holds no image")
        for scene in scenes:
            check_size(scene.shape)
    return [_naming_errors(scene, path) for scene in scenes]


def _naming_errors(scene: Scene, path: Path) -> Scene:
    def read(time: int, channel: int) -> Array:
        with naming(path):
            return scene.read(time, channel)

    return replace(scene, read=read)
