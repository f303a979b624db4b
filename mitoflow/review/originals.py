"""The pixels that a run analysed, read again from the original files."""

from functools import lru_cache

import cv2
import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Source
from mitoflow.results.analysis import Run
from mitoflow.results.provenance import recalled_dna, recalled_source

MOST_KEPT_PIXELS = 100_000_000


class Originals:
    def __init__(self, run: Run, selection: Selection) -> None:
        self.run, self.selection = run, selection
        self.entries = {entry["name"]: entry for entry in run["fields"]}
        self.source = lru_cache(256)(self._source)  # finding one hashes its files
        self._kept: dict[tuple[str, int | None, int], Array] = {}

    def _source(self, field: str, dna_only: bool) -> Source:
        entry = self.entries[field]
        if dna_only and entry.get("dna"):
            return recalled_dna(entry, self.run)
        return recalled_source(entry, self.run, self.selection)

    def plane(self, field: str, channel: int | None = None, frame: int = 0) -> Array:
        """(Y, X). Without a `channel`, the DNA or the movie."""
        key = field, channel, frame
        pixels = self._kept.pop(key, None)
        pixels = self._read(*key) if pixels is None else pixels
        kept = self._kept | {key: pixels}  # a new dict, since other threads read this one
        while len(kept) > 1 and sum(plane.size for plane in kept.values()) > MOST_KEPT_PIXELS:
            del kept[next(iter(kept))]
        self._kept = kept
        return pixels

    def _read(self, field: str, channel: int | None, frame: int) -> Array:
        if not self.selection.movies:
            source = self.source(field, channel is None)
            return source.read([channel or 0])[0]
        movie = self.source(field, False).movie
        if not 0 <= frame < len(movie):
            raise MitoflowError(f"{field} has no frame {frame}")
        pixels = next(movie.frames([frame]))
        if pixels.ndim == 3 and self.selection.stain == "transmitted":
            return cv2.cvtColor(pixels.astype(np.float32), cv2.COLOR_RGB2GRAY)
        return pixels.max(-1) if pixels.ndim == 3 else pixels

    def image(self, field: str, frame: int = 0) -> Array:
        """(C, Y, X): every channel that was analysed."""
        if self.selection.movies or self.selection.stain == "dna":
            return self.plane(field, None, frame)[None]
        source = self.source(field, False)
        return source.read(range(len(source.channels)))
