"""From files and the rows of sheets to sources."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

from mitoflow.errors import MitoflowError
from mitoflow.imaging.formats import VIDEOS, is_image, looks_like_image
from mitoflow.imaging.scene import Channel, Scene, naming
from mitoflow.inputs.channel_choice import Chooser
from mitoflow.inputs.channel_files import FileSet
from mitoflow.inputs.channels import choose, choose_dna, pick_channels, pick_marker
from mitoflow.inputs.file_names import Token, read_name
from mitoflow.inputs.folders import UNSPELLABLE, absolute, find_files, is_spellable
from mitoflow.inputs.frame_files import FrameFiles, frame_files
from mitoflow.inputs.grouping import file_sets
from mitoflow.inputs.headers import Headers
from mitoflow.inputs.layout import ignore_stray_times
from mitoflow.inputs.sample_sheet import IMAGE_COLUMNS, Sample, read_sample_sheet
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Plane, Source
from mitoflow.inputs.units import Failure
from mitoflow.statistics.design import well_name

if TYPE_CHECKING:
    from pandas import DataFrame

MOST_FRAMES = 100_000


class Planner:
    def __init__(self, selection: Selection) -> None:
        self.selection, self.headers = selection, Headers(selection)
        self.failures: list[Failure] = []
        self.passed_over: dict[str, list[Path]] = defaultdict(list)  # by the reason
        self.taken: set[object] = set()  # images that lie in several files

    def files_in(self, path: Path) -> list[Path]:
        if not path.is_dir() or is_image(path):
            return [path]
        files = []
        for file in find_files(path):
            if looks_like_image(file):
                files.append(file)
            elif file.suffix.lower() in VIDEOS:
                (files if self.selection.movies else self.passed_over["of video"]).append(file)
        if not files:
            kinds = "image or video" if self.selection.movies else "image"
            self._fail(path, f"{path}: there is no {kinds} in this folder")
        return files

    def from_files(self, paths: list[Path]) -> list[Source]:
        for path in (path for path in paths if not is_spellable(path)):
            shown = Path(ascii(str(path))[1:-1])
            self._fail(shown, f"{shown}: {UNSPELLABLE}")
        paths = list(filter(is_spellable, paths))
        sets, copies = file_sets([read_name(path) for path in paths], self.headers)
        self.passed_over["copied or derived from others"] += copies
        used = {*copies, *(path for files in sets for path in files.paths)}
        for path in (path for path in paths if path not in used):
            if path in self.headers.errors:
                self._fail(path, self.headers.errors[path])
            else:
                self.passed_over["of other channels"].append(path)
        if self.selection.movies:
            return self._movies(sets)
        return [source for files in sets for source in self._attempt([files])]

    def from_sheet(self, sheet: "Path | DataFrame") -> list[Source]:
        keys = (*IMAGE_COLUMNS, "movie") if self.selection.movies else IMAGE_COLUMNS
        samples, sources = read_sample_sheet(sheet, keys, distinct=True), []
        label = str(sheet) if isinstance(sheet, Path) else "the data frame"
        if samples[0].channels and self.selection.movies:
            raise MitoflowError(f"{label}: a LoadData table lists fields, and not movies")
        sets = self._listed_sets(samples, label) if samples[0].channels else self._siblings(samples)
        if self.selection.markers and not samples[0].channels:
            self._add_markers(samples, sets, sheet.parent if isinstance(sheet, Path) else Path())
        timed = any("time" in sample.design for sample in samples)
        for sample in samples:
            assert sample.image
            if self.selection.movies or (sample.image.is_dir() and not is_image(sample.image)):
                found = self.from_files(self.files_in(sample.image))
                for source in found if sample.name else ():
                    source.name = sample.name if len(found) == 1 else f"{sample.name}_{source.name}"
            elif sample.line in sets:
                found = self._attempt([sets[sample.line]], sample.name, listed=True)
            else:
                continue
            for source in found:
                frame = source.design.get("time") if source.scene.times > 1 else None
                if timed and not frame:  # the sheet's empty cell wins over a file's name
                    source.design.pop("time", None)
                source.design |= sample.design
                if frame and "time" in sample.design:  # a movie's frames stay apart
                    source.design["time"] += f" + {frame}"
            sources += found
        if not timed and any("condition" in sample.design for sample in samples):
            ignore_stray_times(sources)
        return sources

    def _siblings(self, samples: list[Sample]) -> dict[int, FileSet]:
        """By the sheet's line. Where all channels are wanted, the others come from its folder."""
        beside = self._channel_files(samples) if self.selection.stain == "all" else {}
        sets = {}
        for sample in samples:
            second = sample.cytoskeleton if self.selection.stain == "dna" else None
            stacks = [[read_name(path)] for path in (sample.image, second) if path]
            sets[sample.line] = beside.get(stacks[0][0].path) or FileSet(stacks)
        return sets

    def _channel_files(self, samples: list[Sample]) -> dict[Path, FileSet]:
        """For each image that is one channel of its field, the files of all, from its folder."""
        images = {sample.image for sample in samples if sample.image}
        folders = sorted({image.parent for image in images if image.is_file()})
        paths = [path for folder in folders for path in sorted(folder.iterdir())]
        lenient = Headers(replace(self.selection, stain="all", strict=False))
        lenient.scenes, lenient.errors = self.headers.scenes, self.headers.errors
        found, _ = file_sets([read_name(path) for path in paths if is_image(path)], lenient)
        return {path: files for files in found if files.tokens for path in files.paths}

    def _add_markers(self, samples: list[Sample], sets: dict[int, FileSet], folder: Path) -> None:
        """A channel to measure is the file in the column of its name, or one beside the image."""
        markers = self.selection.markers
        for sample, (name, wanted) in product(samples, markers.items()):
            for column, cell in list(sample.design.items()):
                path = folder / cell.replace("\\", "/")
                if column.casefold() == wanted.casefold() and is_image(path):
                    sets[sample.line].markers[name] = [read_name(absolute(path))]
                    del sample.design[column]
        unlisted = [sample for sample in samples if len(sets[sample.line].markers) < len(markers)]
        beside = self._channel_files(unlisted)
        chooser = Chooser(list(beside.values()), self.headers)
        for sample, (name, wanted) in product(unlisted, markers.items()):
            files = sets[sample.line]
            if name in files.markers or not (family := beside.get(files.name.path)):
                continue
            paths = [[plane.path for plane in stack] for stack in family.stacks]
            depth = next(z.index(files.name.path) for z in paths if files.name.path in z)
            if plane := (chooser.marker_among(family, wanted) or [])[depth : depth + 1]:
                files.markers[name] = plane
            else:
                files.fault = f"no file of the same field matches --measure {wanted}"

    def _listed_sets(self, samples: list[Sample], label: str) -> dict[int, FileSet]:
        """Of a LoadData table. The rows of a field's Z planes go into its first."""
        names = list(dict.fromkeys(name for sample in samples for name in sample.channels))
        chosen, channels = names, [Channel(name) for name in names]
        if self.selection.stain != "all":
            first, second = self.selection.first, self.selection.second
            with naming(label):
                dna = choose(channels, first, "--dna") if first else choose_dna(channels, "")
                chosen = [names[dna]]
                chosen += [names[choose(channels, second, "--cytoskeleton")]] if second else []
        with naming(label):
            markers = {
                name: names[choose(channels, wanted, "--measure")]
                for name, wanted in self.selection.markers.items()
            }
        sets, fields = {}, dict[tuple[str, str], FileSet]()
        for sample in samples:
            missing = [name for name in (*chosen, *markers.values()) if name not in sample.channels]
            paths = (
                sample.channels.values() if missing else map(sample.channels.__getitem__, chosen)
            )
            stacks = [[read_name(path)] for path in paths]
            files = FileSet(stacks, [Token(name) for name in chosen], channels=len(names))
            files.fault = f"line {sample.line} names no file of {missing[0]}" if missing else ""
            if not missing:
                files.markers = {n: [read_name(sample.channels[c])] for n, c in markers.items()}
            field = fields.setdefault((files.name.folder.place, files.name.key), files)
            if field is files or files.fault or field.fault:
                sets[sample.line] = files
            else:
                for stack, planes in zip(field.stacks, stacks, strict=True):
                    stack += planes
                for name, planes in files.markers.items():
                    field.markers[name] += planes
        return sets

    def _movies(self, sets: list[FileSet]) -> list[Source]:
        for files in (files for files in sets if files.fault):
            self._attempt([files])
        usable = {files.name.path: files for files in sets if not files.fault}
        scenes = {path: self.headers.first(path) for path in usable}
        # A broken file is a frame only where a sound one could be its sibling.
        sound = {path.parent for path, scene in scenes.items() if scene and scene.times == 1}
        movies, frames = [], []
        for path, scene in scenes.items():
            if (scene and scene.times > 1) or path.parent not in sound:
                movies.append(FrameFiles({0: usable[path].stacks[0]}))
            else:
                frames.append(usable[path].stacks[0])
        movies += frame_files(frames)
        in_folder, sources = Counter(movie.first.folder.named for movie in movies), []
        for movie in movies:
            folder, files = movie.first.folder.named, usable[movie.first.path]
            has_folder = len(movie.frames) > 1 and in_folder[folder] == 1
            parts = [replace(files, stacks=[stack]) for stack in movie.frames.values()]
            parts[0].fault = movie.fault
            movie.first.design = movie.design
            name = folder.name if has_folder else movie.name or folder.name
            for source in self._attempt(parts, name):
                if has_folder:
                    source.label, source.home = str(folder), folder.parent
                source.interval = source.interval or self._clocked(source) or movie.interval
                sources.append(source)
        return sources

    def _clocked(self, source: Source) -> float | None:
        """Minutes between frames that are files, by the microscope's clock."""
        ends = source.first, source.planes[-1][0][0]
        start, end = (plane.path and self.headers.acquired(plane.path) for plane in ends)
        steps = len(source.planes) - 1
        return (end - start) / 60 / steps if start and end and end > start else None

    def _attempt(self, frames: list[FileSet], name: str = "", listed: bool = False) -> list[Source]:
        path = frames[0].name.path
        try:
            self._check(frames)
            sources = []
            for position, scene in enumerate(self.headers.scenes[path]):
                if len(scene.files) == 1 or scene.key not in self.taken:
                    sources += self._sources(frames, position, name or self._name(frames[0]))
                    self.taken.update([scene.key] if len(scene.files) > 1 else [])
                elif listed:
                    raise MitoflowError(f"it is part of an image that {scene.files[0].name} begins")
            return sources
        except MitoflowError as error:
            named = str(error).startswith(tuple(str(p) for files in frames for p in files.paths))
            self._fail(path, str(error) if named else f"{path}: {error}", name)
            return []

    def _name(self, files: FileSet) -> str:
        stem, folder = files.name.path.stem, files.name.folder
        if self.selection.stain == "all":
            shared = stem
            for text in (files.tokens[0].text if files.tokens else "").split("+"):
                shared = shared.replace(text, "", 1).replace("__", "_").strip("_- .")
            stem = shared or stem
        position = folder.named.name if folder.named is not folder.home else ""
        return stem if position in stem else f"{position}_{stem}"

    def _sources(self, frames: list[FileSet], position: int, name: str) -> list[Source]:
        """One for each time point, unless movies are wanted."""
        files, first, scenes = frames[0], frames[0].name, self.headers.scenes
        parts = [scenes[stack[0].path][position] for stack in files.stacks]
        scene, movies = parts[0], self.selection.movies
        picks = pick_channels(parts, bool(files.tokens), self.selection, first.stem)
        channels = [Channel(token.text) for token in files.tokens] or [
            parts[pick.stack].channels[pick.channel] for pick in picks
        ]
        design = dict(first.design)
        if scene.well:
            design["well"] = well_name(scene.well)
        if len(scenes[first.path]) > 1:
            name, design["site"] = f"{name}_s{scene.number + 1}", str(scene.number + 1)
            design |= {"scene": scene.name} if scene.name else {}
        home = first.folder.home.parent if files.by_folder else first.folder.home
        sources = []
        for time in range(1 if movies else scene.times):
            planes = [
                [
                    [
                        Plane(z.path, scenes[z.path][position], position, time, channel, guessed)
                        for z in frame.stacks[stack]
                    ]
                    for stack, channel, guessed in picks
                ]
                for frame in frames
            ]
            source = Source(name, planes, channels, dict(design), str(first.path), home)
            source.imaged_channels = files.channels or max(len(parts), len(scene.channels))
            for marker, wanted in self.selection.markers.items():
                planes_of = files.markers.get(marker, files.stacks[0])
                part = scenes[planes_of[0].path][position]
                channel = pick_marker(part, wanted, marker in files.markers)
                source.markers[marker] = [
                    Plane(z.path, scenes[z.path][position], position, time, channel)
                    for z in planes_of
                ]
            if scene.times > 1 and not movies:
                source.name, source.design["time"] = f"{name}_t{time}", str(time)
            sources.append(completed(source, self.selection))
        return sources

    def _check(self, frames: list[FileSet]) -> None:
        paths, usual = [path for files in frames for path in files.paths], ""
        one_stack = len(frames[0].stacks) + len(frames[0].markers) == 1
        for path in paths:
            if not self.headers.first(path):
                raise MitoflowError(self.headers.errors[path])
            size = _size(self.headers.scenes[path], one_stack) if len(paths) > 1 else ""
            if size != (usual := usual or size):
                raise MitoflowError(
                    f"{path}: its size differs from that of {paths[0].name}: {size}, not {usual}"
                )
        if frames[0].fault:
            raise MitoflowError(frames[0].fault)

    def _fail(self, path: Path, error: str, name: str = "") -> None:
        self.failures.append(Failure(name or path.stem, str(path), error))


def completed(source: Source, selection: Selection) -> Source:
    scene = source.scene
    frames = len(source.planes) * scene.times
    if selection.movies and frames < 2:
        raise MitoflowError(f"{source.label}: this is one frame, and a movie needs more")
    if frames > MOST_FRAMES:
        raise MitoflowError(f"{source.label}: over the limit of {MOST_FRAMES:,} frames")
    source.interval = selection.interval or scene.interval
    source.pixel_size = selection.pixel_size or scene.pixel_size
    return source


def _size(scenes: list[Scene], with_channels: bool) -> str:
    return " and ".join(
        f"{scene.shape[1]} x {scene.shape[0]} px"
        + (f" in {scene.times} frames" if scene.times > 1 else "")
        + (f" in {len(scene.channels)} channel(s)" if with_channels else "")
        for scene in scenes
    )
