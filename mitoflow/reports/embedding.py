"""Pictures inside a page, so that it can be sent alone."""

import base64
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from mitoflow.storage import write_bytes

KINDS = {".svg": "svg+xml", ".png": "png", ".jpg": "jpeg"}
EMBEDDED_BYTES = 3_000_000


def data_uri(path: Path) -> str:
    return _uri(path.read_bytes(), path.suffix)


def jpeg_uri(content: bytes) -> str:
    return _uri(content, ".jpg")


def _uri(content: bytes, suffix: str) -> str:
    return f"data:image/{KINDS[suffix]};base64,{base64.b64encode(content).decode()}"


class Album:
    """JPEG pictures for an assay's own sections. Past a budget they are linked."""

    def __init__(self, folder: Path, files: Mapping[str, Path]) -> None:
        """The page is made in `folder`. `files` has where those are that will lie beside it."""
        self.folder, self.files, self.left, self.linked = folder, files, EMBEDDED_BYTES, 0

    def stored(self, name: str) -> str | None:
        if name not in self.files:
            return None
        self.left -= self.files[name].stat().st_size
        return data_uri(self.files[name]) if self.left >= 0 else quote(name)

    def new(self, jpeg: bytes) -> str:
        self.left -= len(jpeg)
        if self.left >= 0:
            return jpeg_uri(jpeg)
        self.linked += 1
        write_bytes(self.folder / (name := f"pictures/{self.linked}.jpg"), jpeg)
        return name
