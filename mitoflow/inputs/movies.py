"""From what the user names (stacks, videos, folders of frames, sample sheets) to movies."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging.formats import VIDEOS, is_image, open_scenes
from mitoflow.imaging.movie import Movie
from mitoflow.imaging.scene import Scene, naming
from mitoflow.inputs import channels
from mitoflow.inputs.channel_files import file_sets
from mitoflow.inputs.discovery import Input, find_files
from mitoflow.inputs.file_names import design_in_name, home_folder, is_thumbnail
from mitoflow.inputs.frame_files import FrameFiles, frame_files
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.sample_sheet import read_sample_sheet
from mitoflow.inputs.units import Failure, add_folders, make_unique
from mitoflow.statistics.design import Design, well_name
from mitoflow.tables import TABLE_SUFFIXES

MOST_FRAMES = 100_000


@dataclass
class Recording:
    """One position over time."""

    name: str
    movie: Movie
    paths: list[Path]
    home: Path
    interval: float | None  # minutes
    pixel_size: float | None  # µm
    position: int = 0
    design: Design = field(default_factory=dict)
    stem: str = ""


def plan_movies(
    inputs: Sequence[Input], options: PredictOptions, of_dna: bool = False
) -> tuple[list[Recording], list[Failure]]:
    """Read the headers of all inputs. A movie that cannot be used is a failure, not an end."""
    planner = _Planner(options, of_dna)
    found, loose = [], []
    for number, given in enumerate(inputs, 1):
        if isinstance(given, np.ndarray):
            name = f"array_{number}"
            found.append(planner.recording(name, Movie.of(given, name), [], Path()))
        elif Path(given).suffix.lower() in TABLE_SUFFIXES and not Path(given).is_dir():
            found += planner.from_sheet(Path(given).absolute())
        else:
            loose.append(Path(os.path.normpath(Path(given).absolute())))
    own = planner.from_paths(loose)
    add_folders(own)
    make_unique(found + own)
    return found + own, planner.failures


def alike(recordings: Sequence[Recording]) -> list[list[Recording]]:
    """Movies of one size and pixel size share one scale, so that conditions are judged alike."""
    found = defaultdict(list)
    for one in recordings:
        found[one.movie.first.shape, f"{one.pixel_size or 0:.3g}"].append(one)
    return list(found.values())


class _Planner:
    def __init__(self, options: PredictOptions, of_dna: bool) -> None:
        self.options, self.of_dna = options, of_dna
        self.option = "--dna" if of_dna else "--channel"
        wanted = options.dna if of_dna else options.channel
        self.wanted = None if wanted is None else str(wanted)
        self.failures: list[Failure] = []

    def from_sheet(self, sheet: Path) -> list[Recording]:
        found = []
        for sample in read_sample_sheet(sheet, ("image", "dna", "movie"), distinct=True):
            assert sample.image
            own = self.from_paths([sample.image])
            for one in own:
                if sample.name:
                    one.name = sample.name if len(own) == 1 else f"{sample.name}_{one.name}"
                one.design |= sample.design
            found += own
        return found

    def from_paths(self, given: Sequence[Path]) -> list[Recording]:
        paths: dict[Path, None] = {}
        for path in given:
            inside = [path]
            if path.is_dir():
                inside = [p for p in find_files(path) if is_image(p) or p.suffix.lower() in VIDEOS]
                if not inside:
                    self._fail(path, f"{path}: there is no image or video in this folder")
            paths |= dict.fromkeys(one for one in inside if not is_thumbnail(one))

        scenes: dict[Path, list[Scene] | MitoflowError] = {}
        for path in paths:
            try:
                scenes[path] = open_scenes(path, self.options.planes or "time")
            except MitoflowError as error:
                scenes[path] = error
        chosen, by_file = self._of_the_channel(list(paths))
        stacks = [p for p in chosen if isinstance(own := scenes[p], list) and own[0].times > 1]
        # A broken file is a frame only where a sound one could be its sibling.
        sound = {
            p.parent for p in chosen if isinstance(own := scenes[p], list) and own[0].times == 1
        }
        whole = dict.fromkeys([*stacks, *(p for p in chosen if p.parent not in sound)])
        groups = [FrameFiles(path.stem, {0: [path]}, False) for path in whole]
        groups += frame_files([path for path in chosen if path not in whole])
        in_folder = Counter(home_folder(next(iter(one.frames.values()))[0]) for one in groups)

        found = []
        for files in groups:
            first = next(iter(files.frames.values()))[0]
            own_folder = len(files.frames) > 1 and in_folder[home_folder(first)] == 1
            try:
                found += self._recordings(files, scenes, first in by_file, own_folder)
            except MitoflowError as error:
                self._fail(first, str(error), home_folder(first).name if own_folder else files.name)
        return found

    def _of_the_channel(self, paths: list[Path]) -> tuple[list[Path], set[Path]]:
        """Where each channel is a file of its own, only the wanted ones, and which those are."""
        sets = file_sets(paths, self.wanted, None, self.option)
        for files in (files for files in sets if files.fault):
            self._fail(files.dna[0], f"{files.dna[0]}: {files.fault}")
        chosen = [path for files in sets if not files.fault for path in files.dna]
        return chosen, {path for files in sets if files.dna_by_file for path in files.dna}

    def _recordings(
        self,
        files: FrameFiles,
        opened: dict[Path, list[Scene] | MitoflowError],
        by_file: bool,
        own_folder: bool,
    ) -> list[Recording]:
        paths = [path for planes in files.frames.values() for path in planes]
        scenes: dict[Path, list[Scene]] = {}
        for path in paths:
            if isinstance(own := opened[path], MitoflowError):
                raise own
            scenes[path] = own
            if (layout := _layout(own)) != (usual := _layout(scenes[paths[0]])):
                raise MitoflowError(f"{path}: this frame is {layout}, and {paths[0].name} {usual}")
        if files.fault:
            raise MitoflowError(f"{files.first.parent}: {files.fault}")

        folder, found = home_folder(paths[0]), []
        name = folder.name if own_folder else files.name or folder.name
        for position, scene in enumerate(scenes[paths[0]]):
            with naming(paths[0]):
                channel = self._channel(scene, by_file)
            frames = [[scenes[p][position] for p in planes] for planes in files.frames.values()]
            movie = Movie(frames, channel, str(folder if own_folder else paths[0]))
            one = self.recording(name, movie, paths, folder.parent if own_folder else folder)
            one.interval = one.interval or (files.step if files.clock else None)
            one.design, one.position = _design(paths, name), position
            if len(scenes[paths[0]]) > 1:
                one.name, one.design["site"] = f"{name}_s{position + 1}", str(position + 1)
                one.design |= {"scene": scene.name} if scene.name else {}
            found.append(one)
        return found

    def recording(self, name: str, movie: Movie, paths: list[Path], home: Path) -> Recording:
        if len(movie) < 2:
            raise MitoflowError(f"{movie.label}: this is one frame, and a movie needs more")
        if len(movie) > MOST_FRAMES:
            raise MitoflowError(f"{movie.label}: over the limit of {MOST_FRAMES:,} frames")
        interval = self.options.interval or movie.first.interval
        pixel_size = self.options.pixel_size or movie.first.pixel_size
        return Recording(name, movie, paths, home, interval, pixel_size)

    def _channel(self, scene: Scene, by_file: bool) -> int | None:
        if self.wanted and not (by_file and (scene.photograph or len(scene.channels) == 1)):
            return channels.choose(scene.channels, self.wanted, self.option)
        if scene.photograph:
            return None
        if self.of_dna:
            return channels.choose_dna(scene.channels, "") if len(scene.channels) > 1 else 0
        return channels.choose_transmitted(scene.channels)

    def _fail(self, path: Path, error: str, name: str = "") -> None:
        self.failures.append(Failure(name or path.stem, str(path), error))


def _layout(scenes: list[Scene]) -> str:
    return " and ".join(
        f"{one.shape[1]} x {one.shape[0]} px in {len(one.channels)} channel(s)" for one in scenes
    )


def _design(paths: Sequence[Path], name: str) -> Design:
    if match := re.fullmatch(r"VID\d+_([A-P]\d\d?)_(\d+)", name):  # IncuCyte
        return {"well": well_name(match[1]), "site": match[2]}
    # What differs between frames is their number, however much it looks like a well.
    first, last = design_in_name(paths[0]), design_in_name(paths[-1])
    return {key: value for key, value in first.items() if key != "time" and last.get(key) == value}
