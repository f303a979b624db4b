"""The headers of the inputs, each read once, and what they and the pixels say of two files."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from weakref import proxy

from mitoflow import disk
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.scene import Read, Scene, project
from mitoflow.inputs import sidecars
from mitoflow.inputs.alignment import Relation, other_cells, relation
from mitoflow.inputs.channel_tokens import channel_slots
from mitoflow.inputs.file_names import FileName
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.stains import CYTOSKELETON_STAINS, DNA_DYES, OTHER_STAINS, mentions
from mitoflow.statistics.design import well_name

READ_IN_FULL = 10_000  # files; of more, most headers are read only with their pixels
SAMPLED = 100  # one in so many
NUMBERS = re.compile(r"(?<![A-Za-z])[A-P](?=\d)|\d+")  # and the rows of wells


class Headers:
    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.scenes: dict[Path, list[Scene]] = {}
        self.errors: dict[Path, str] = {}
        self.borrowed: set[Path] = set()
        self.listed_channels: dict[Path, str] = {}  # as the files beside the images name them
        # A reference to itself would keep every header in memory until the end of the run.
        self._pixels: Callable[[Path], Array] = lru_cache(2)(partial(Headers._read, proxy(self)))

    def first(self, path: Path) -> Scene | None:
        """None if the file cannot be used; `errors` then says why."""
        if (scenes := self.scenes.get(path)) is None and path not in self.errors:
            try:
                scenes = self.scenes[path] = self.selection.open(path)
            except MitoflowError as error:
                self.errors[path] = str(error)
        return scenes[0] if scenes else None

    def channel_name(self, path: Path) -> str:
        scene = self.first(path)
        return (scene.channels[0].name if scene else "") or self.listed_channels.get(path, "")

    def name_from_sidecars(self, names: Sequence[FileName]) -> None:
        for name in (name for name in names if name.channel or "_w" in name.stem):
            number = next((token.number for _, token in channel_slots(name)), None)
            listed = sidecars.channel_names(name.folder.place, name.instrument, name.stem)
            if number is not None and number in listed:
                self.listed_channels[name.path] = listed[number]

    def acquired(self, path: Path) -> float | None:
        """From the file's own header, even where it has borrowed one."""
        scene = Headers(self.selection).first(path) if path in self.borrowed else self.first(path)
        return scene.acquired if scene else None

    def name_channels(self, paths: Sequence[Path]) -> bool:
        """Whether each states a channel of its own, one of them a DNA dye and another a stain."""
        names = {self.channel_name(path) for path in paths} - {""}
        dyes = {name for name in names if mentions(DNA_DYES, name)}
        others = any(mentions(f"{OTHER_STAINS}|{CYTOSKELETON_STAINS}", n) for n in names - dyes)
        return len(names) == len(paths) and len(dyes) == 1 and others

    def relation(self, first: Path, second: Path) -> Relation:
        """By the stage's position where the files state it, and then by their pixels."""
        a, b = self.first(first), self.first(second)
        if not a or not b or a.shape != b.shape or a.well != b.well:
            return "apart"
        if a.stage and b.stage and abs(complex(*a.stage) - complex(*b.stage)) > 20:
            return "apart"
        try:
            return relation(self._pixels(first), self._pixels(second))
        except MitoflowError:  # it fails by name when it is analysed
            return "apart"

    def other_fields(self, first: Path, second: Path) -> bool:
        """Whether the two plainly show other cells, whatever their names say."""
        try:
            readable = self.first(first) and self.first(second)
            return bool(readable and other_cells(self._pixels(first), self._pixels(second)))
        except MitoflowError:
            return False

    def colour(self, path: Path) -> str:
        """Of a photograph that holds one stain in red, green or blue."""
        scene = self.first(path)
        try:
            if not scene or not scene.photograph:
                return ""
            with scene.reading() as read:
                contrast = [float(read(0, channel)[::4, ::4].std()) for channel in range(3)]
        except MitoflowError:
            return ""
        _, second, most = sorted(contrast)
        return scene.channels[contrast.index(most)].colour if most > 2 * second else ""

    def _read(self, path: Path) -> Array:
        scene = self.scenes[path][0]
        with scene.reading() as read:
            return project(read(0, channel) for channel in range(len(scene.channels)))

    def sample(self, names: Sequence[FileName]) -> None:
        """Where a sample of the files of one pattern and channel agree, the rest borrow a header.

        A header takes up to a millisecond, and a screen has 100,000.
        """
        patterns, wells = defaultdict(list), {}
        for name in names if len(names) > READ_IN_FULL else ():
            tokens = (token.text for _, token in channel_slots(name))
            pattern = NUMBERS.sub("", name.stem) + name.path.suffix
            patterns[name.folder.home, pattern, *tokens].append(name.path)
            wells[name.path] = name.design.get("well", "")
        for paths in patterns.values():
            sample = [*paths[:2], *paths[::SAMPLED], paths[-1]]
            if not all(self._can_lend(path, wells[path]) for path in sample):
                continue
            if len({_layout(self.scenes[path]) for path in sample}) > 1:
                continue
            sizes = {path.stat().st_size for path in sample}
            first = self.scenes[sample[0]][0]
            model = replace(first, acquired=None, stage=None, focus=None, well="")
            layout = _layout([model])
            for path in (path for path in paths if path not in self.scenes):
                if len(sizes) > 1 or (path.is_file() and path.stat().st_size in sizes):
                    reading = partial(_borrowed, path, self.selection, layout, wells[path])
                    self.borrowed.add(path)
                    self.scenes[path] = [replace(model, reading=reading, files=(path,))]

    def _can_lend(self, path: Path, well: str) -> bool:
        """Only if it holds one whole image, and no well that the names would not tell."""
        return bool(self.first(path)) and _is_as_named(self.scenes[path], path, well)


def _is_as_named(scenes: list[Scene], path: Path, well: str) -> bool:
    first, *others = scenes
    return not others and first.files == (path,) and well_name(first.well) in ("", well)


def _layout(scenes: list[Scene]) -> tuple[object, ...]:
    return tuple(scene.layout for scene in scenes)


@contextmanager
def _borrowed(
    path: Path, selection: Selection, layout: tuple[object, ...], well: str
) -> Iterator[Read]:
    opening = partial(_checked, selection=selection, layout=layout, well=well)
    with disk.home.opened(partial(opening, path), path, opening) as read:
        yield read


@contextmanager
def _checked(
    path: Path, selection: Selection, layout: tuple[object, ...], well: str
) -> Iterator[Read]:
    scenes = selection.open(path)
    if _layout(scenes) != layout or not _is_as_named(scenes, path, well):
        raise MitoflowError(
            f"{path}: its size, channel, pixel size or well differs from that of similarly named "
            "files; analyse it in a separate run"
        )
    with scenes[0].reading() as read:
        yield read
