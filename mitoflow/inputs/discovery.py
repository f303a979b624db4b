"""From what the user names (files, folders, sample sheets, arrays) to sources."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import VIDEOS, is_image
from mitoflow.imaging.scene import Channel, Scene, naming
from mitoflow.inputs.channel_files import FileSet, file_sets
from mitoflow.inputs.channels import pick_channels
from mitoflow.inputs.file_names import channel_tokens, design_in_name, home_folder, is_thumbnail
from mitoflow.inputs.folders import absolute, find_files
from mitoflow.inputs.frame_files import FrameFiles, frame_files, movie_design
from mitoflow.inputs.mask_files import NUCLEUS_ENDINGS, given_masks, pair_arrays
from mitoflow.inputs.sample_sheet import IMAGE_COLUMNS, read_sample_sheet
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Plane, Source
from mitoflow.inputs.units import Failure, add_folders, make_unique
from mitoflow.tables import TABLE_SUFFIXES

if TYPE_CHECKING:
    from pandas import DataFrame

Input: TypeAlias = "str | os.PathLike[str] | Array | DataFrame"
Masks: TypeAlias = str | os.PathLike[str] | Array | Sequence[Array]
MOST_FRAMES = 100_000


@dataclass
class Discovery:
    sources: list[Source] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    @property
    def summary(self) -> str:
        """What was understood, in a line."""
        return f"{len(self.sources)} sources"


def discover(
    inputs: Sequence[Input],
    selection: Selection,
    masks: Masks | None = None,
    mask_endings: str = NUCLEUS_ENDINGS,
    pass_over: Iterable[Path] = (),
) -> Discovery:
    """Read the headers of all inputs. A file that cannot be used is a failure, not an end.

    `masks` is a file or a folder, or an array (Y, X) for each source in order.
    """
    planner, sources, loose = _Planner(selection), list[Source](), list[Path]()
    mask_files = None
    if isinstance(masks, str | os.PathLike):
        mask_files = given_masks(Path(masks), inputs, mask_endings)
    for number, given in enumerate(inputs, 1):
        if isinstance(given, np.ndarray):
            sources.append(array_source(given, f"array_{number}", selection))
        elif not isinstance(given, str | os.PathLike):
            sources += planner.from_sheet(given)
        elif (path := absolute(given)).suffix.lower() in TABLE_SUFFIXES and not path.is_dir():
            sources += planner.from_sheet(path)
        else:
            loose += planner.files_in(path)
    skipped = {*pass_over, *(mask_files.paths if mask_files else ())}
    found = planner.from_files([path for path in dict.fromkeys(loose) if path not in skipped])
    add_folders(found)
    sources += found
    make_unique(sources)
    if mask_files:
        sources = mask_files.pair(sources, planner.failures)
    elif masks is not None and not isinstance(masks, str | os.PathLike):
        pair_arrays(sources, masks)
    return Discovery(sources, planner.failures)


def array_source(pixels: Array, name: str, selection: Selection) -> Source:
    """The axes are (T, Y, X) for a movie, (C, Y, X) or (Y, X) for all channels, or else (Y, X)."""
    axes = "T, Y, X" if selection.movies else "C, Y, X" if selection.stain == "all" else "Y, X"
    allowed = {"T": [3], "C": [2, 3], "Y": [2]}[axes[0]]
    if pixels.ndim not in allowed or not pixels.size or pixels.dtype.kind not in "uif":
        raise MitoflowError(
            f"{name}: expected numbers with axes ({axes}), "
            f"not {pixels.dtype} of shape {pixels.shape}"
        )
    scene = Scene.of(
        pixels[:, None] if selection.movies else pixels.reshape(1, -1, *pixels.shape[-2:])
    )
    planes = [[Plane(None, scene, channel=channel)] for channel in range(len(scene.channels))]
    return _completed(Source(name, [planes], list(scene.channels), label=name), selection)


def _completed(source: Source, selection: Selection) -> Source:
    frames = len(source.planes) * source.scene.times
    if selection.movies and frames < 2:
        raise MitoflowError(f"{source.label}: this is one frame, and a movie needs more")
    if frames > MOST_FRAMES:
        raise MitoflowError(f"{source.label}: over the limit of {MOST_FRAMES:,} frames")
    source.interval = selection.interval or source.scene.interval
    source.pixel_size = selection.pixel_size or source.scene.pixel_size
    return source


class _Planner:
    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.failures: list[Failure] = []
        self.scenes: dict[Path, list[Scene]] = {}
        self.broken: dict[Path, str] = {}

    def files_in(self, path: Path) -> list[Path]:
        if not path.is_dir():
            return [path]
        videos = VIDEOS if self.selection.movies else {}
        files = [
            file for file in find_files(path) if is_image(file) or file.suffix.lower() in videos
        ]
        if not files:
            self._fail(
                path, f"{path}: there is no image {'or video ' if videos else ''}in this folder"
            )
        return [file for file in files if not is_thumbnail(file)]

    def from_sheet(self, sheet: "Path | DataFrame") -> list[Source]:
        keys = (*IMAGE_COLUMNS, "movie") if self.selection.movies else IMAGE_COLUMNS
        samples, sources = read_sample_sheet(sheet, keys, distinct=True), []
        siblings = self._siblings([sample.image for sample in samples if sample.image])
        for sample in samples:
            assert sample.image
            if self.selection.movies or sample.image.is_dir():
                found = self.from_files(self.files_in(sample.image))
                for source in found if sample.name else ():
                    source.name = sample.name if len(found) == 1 else f"{sample.name}_{source.name}"
            else:
                files = siblings.get(sample.image, FileSet([[sample.image]]))
                if sample.cytoskeleton and self.selection.stain == "dna":
                    files = FileSet([[sample.image], [sample.cytoskeleton]])
                found = self._attempt([files], sample.name)
            for source in found:
                frame = source.design.get("time") if source.scene.times > 1 else None
                source.design |= sample.design
                if frame and "time" in sample.design:  # a movie's frames stay apart
                    source.design["time"] += f" + {frame}"
            sources += found
        return sources

    def from_files(self, paths: list[Path]) -> list[Source]:
        sets = self._file_sets(paths)
        if self.selection.movies:
            return self._movies(sets)
        return [source for files in sets for source in self._attempt([files])]

    def _siblings(self, images: list[Path]) -> dict[Path, FileSet]:
        """Where all channels are wanted, the other files of each image that a sheet names."""
        if self.selection.stain != "all":
            return {}
        folders = {image.parent for image in images if channel_tokens(image) and image.is_file()}
        beside = [path for folder in folders for path in sorted(folder.iterdir()) if is_image(path)]
        sets = file_sets(beside, None, None, None)
        return {path: files for files in sets for stack in files.stacks for path in stack}

    def _open(self, path: Path) -> Scene | None:
        if path not in self.scenes and path not in self.broken:
            try:
                self.scenes[path] = self.selection.open(path)
            except MitoflowError as error:
                self.broken[path] = str(error)
        return self.scenes[path][0] if path in self.scenes else None

    def _file_sets(self, paths: list[Path]) -> list[FileSet]:
        selection = self.selection

        def is_whole(scene: Scene | None) -> bool:  # holds its channels, or is asked for by colour
            if scene and scene.photograph:
                return selection.first in ("red", "green", "blue")
            return bool(scene and len(scene.channels) > 1)

        # Broken files are grouped too, so that an actin image never stands in for a lost DNA image.
        whole = {path for path in paths if is_whole(self._open(path))}
        parts = [path for path in paths if path not in whole]
        option = None if selection.stain == "all" else selection.option
        sets = file_sets(parts, selection.first, selection.second, option)
        sets += [FileSet([[path]]) for path in whole]
        used = {path for files in sets for stack in files.stacks for path in stack}
        for path in (path for path in paths if path in self.broken and path not in used):
            self._fail(path, self.broken[path])
        order = {path: place for place, path in enumerate(paths)}
        return sorted(sets, key=lambda files: order[files.stacks[0][0]])

    def _movies(self, sets: list[FileSet]) -> list[Source]:
        for files in (files for files in sets if files.fault):
            self._attempt([files])
        tokens = {
            path: files.tokens for files in sets if not files.fault for path in files.stacks[0]
        }
        times = {path: self.scenes[path][0].times for path in tokens if path in self.scenes}
        # A broken file is a frame only where a sound one could be its sibling.
        sound = {path.parent for path, count in times.items() if count == 1}
        whole = {
            path: None for path in tokens if times.get(path, 1) > 1 or path.parent not in sound
        }
        movies = [FrameFiles(path.stem, {0: [path]}, False) for path in whole]
        movies += frame_files([path for path in tokens if path not in whole])
        in_folder, sources = Counter(home_folder(movie.first) for movie in movies), []
        for movie in movies:
            folder = home_folder(movie.first)
            has_folder = len(movie.frames) > 1 and in_folder[folder] == 1
            frames = [FileSet([stack], tokens[stack[0]]) for stack in movie.frames.values()]
            frames[0].fault = movie.fault
            for source in self._attempt(
                frames, folder.name if has_folder else movie.name or folder.name
            ):
                if has_folder:
                    source.label, source.home = str(folder), folder.parent
                source.interval = source.interval or (movie.step if movie.clock else None)
                sources.append(source)
        return sources

    def _attempt(self, frames: list[FileSet], name: str = "") -> list[Source]:
        try:
            return self._sources(frames, name)
        except MitoflowError as error:
            self._fail(frames[0].stacks[0][0], str(error), name)
            return []

    def _sources(self, frames: list[FileSet], name: str) -> list[Source]:
        """One for each position and, unless movies are wanted, each time point."""
        files, path, sources = frames[0], frames[0].stacks[0][0], []
        self._check(frames)
        if not name and files.tokens and self.selection.stain == "all":
            name = path.stem.replace(files.tokens[0], "", 1).replace("__", "_").strip("_- .")
        name = name or path.stem
        for position, scene in enumerate(self.scenes[path]):
            scenes = [self.scenes[stack[0]][position] for stack in files.stacks]
            with naming(path):
                picks = pick_channels(scenes, bool(files.tokens), self.selection, path.stem)
            named = [Channel(token) for token in files.tokens] or [
                scenes[pick.stack].channels[pick.channel] for pick in picks
            ]
            for time in range(1 if self.selection.movies else scene.times):
                planes = [
                    [
                        [
                            Plane(z, self.scenes[z][position], position, time, channel, guessed)
                            for z in frame.stacks[stack]
                        ]
                        for stack, channel, guessed in picks
                    ]
                    for frame in frames
                ]
                source = Source(
                    name, planes, named, design_in_name(path), str(path), home_folder(path)
                )
                if self.selection.movies:
                    source.design = movie_design(path, frames[-1].stacks[0][-1], name)
                if len(self.scenes[path]) > 1:
                    source.name, source.design["site"] = (
                        f"{name}_s{position + 1}",
                        str(position + 1),
                    )
                    source.design |= {"scene": scene.name} if scene.name else {}
                if scene.times > 1 and not self.selection.movies:
                    source.name, source.design["time"] = f"{source.name}_t{time}", str(time)
                sources.append(_completed(source, self.selection))
        return sources

    def _check(self, frames: list[FileSet]) -> None:
        paths = [path for files in frames for stack in files.stacks for path in stack]
        for path in paths:
            if not self._open(path):
                raise MitoflowError(self.broken[path])
            size, usual = (_size(self.scenes[p], len(frames) > 1) for p in (path, paths[0]))
            if size != usual:
                raise MitoflowError(
                    f"{path}: its size differs from that of {paths[0].name}: {size}, not {usual}"
                )
        if frames[0].fault:
            raise MitoflowError(f"{paths[0]}: {frames[0].fault}")

    def _fail(self, path: Path, error: str, name: str = "") -> None:
        self.failures.append(Failure(name or path.stem, str(path), error))


def _size(scenes: list[Scene], with_channels: bool) -> str:
    return " and ".join(
        f"{scene.shape[1]} x {scene.shape[0]} px"
        + (f" in {scene.times} frames" if scene.times > 1 else "")
        + (f" in {len(scene.channels)} channel(s)" if with_channels else "")
        for scene in scenes
    )
