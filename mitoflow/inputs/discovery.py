"""From what the user names (files, folders, sample sheets, arrays) to a list of fields."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from natsort import natsorted

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import Planes, is_image, open_scenes
from mitoflow.imaging.scene import Scene, naming
from mitoflow.inputs import channels
from mitoflow.inputs.channel_files import FileSet, file_sets
from mitoflow.inputs.fields import BRIGHTEST, Field, Source, array_field
from mitoflow.inputs.file_names import design_in_name, is_thumbnail
from mitoflow.inputs.sample_sheet import read_sample_sheet
from mitoflow.inputs.units import Failure, add_folders, make_unique
from mitoflow.results.results import earlier_outputs
from mitoflow.tables import TABLE_SUFFIXES

Input = str | os.PathLike[str] | Array


@dataclass(frozen=True)
class ChannelOptions:
    dna: str | None = None
    cytoskeleton: str | None = None
    planes: Planes | None = None

    @classmethod
    def of(
        cls, dna: str | int | None, cytoskeleton: str | int | None, planes: Planes | None = None
    ) -> "ChannelOptions":
        first, second = (None if one is None else str(one) for one in (dna, cytoskeleton))
        return cls(first, second, planes)


@dataclass
class Plan:
    fields: list[Field] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    def fail(self, path: Path, error: MitoflowError | str, name: str = "") -> None:
        self.failures.append(Failure(name or path.stem, str(path), str(error)))


def find_files(folder: Path) -> Iterator[Path]:
    """Every file below a folder, in natural order, less hidden ones and earlier results."""
    ours: set[Path] = set()
    visited = set()
    for root, folders, files in os.walk(folder, followlinks=True):
        if Path(root).resolve() in visited:  # a link back up the tree
            folders.clear()
            continue
        visited.add(Path(root).resolve())
        folders[:] = natsorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        ours |= earlier_outputs(Path(root))
        paths = (Path(root, name) for name in natsorted(files) if not name.startswith("."))
        yield from (path for path in paths if path not in ours)


def plan_fields(
    inputs: Sequence[Input], options: ChannelOptions, pass_over: Iterable[Path] = ()
) -> Plan:
    """Read the headers of all inputs. A file that cannot be used is a failure, not an end."""
    plan = Plan()
    loose: dict[Path, None] = {}
    for number, given in enumerate(inputs, 1):
        if isinstance(given, np.ndarray):
            plan.fields.append(array_field(given, f"array_{number}"))
            continue
        path = Path(os.path.normpath(Path(given).absolute()))
        if path.is_dir():
            found = [one for one in find_files(path) if is_image(one) and not is_thumbnail(one)]
            if not found:
                plan.fail(path, f"{path}: there is no image in this folder")
            loose |= dict.fromkeys(found)
        elif path.suffix.lower() in TABLE_SUFFIXES:
            _add_sheet(plan, path, options)
        else:
            loose[path] = None
    skipped = set(pass_over)
    _add_files(plan, [path for path in loose if path not in skipped], options)
    make_unique(plan.fields)
    return plan


def open_file(path: Path, options: ChannelOptions) -> list[Scene]:
    # Asking for channel 2 says that a stack without a description holds channels.
    numbered = any((wanted or "").isdecimal() for wanted in (options.dna, options.cytoskeleton))
    if numbered and not options.planes:
        try:
            return open_scenes(path)
        except MitoflowError:
            return open_scenes(path, "channels")
    return open_scenes(path, options.planes)


def _add_sheet(plan: Plan, sheet: Path, options: ChannelOptions) -> None:
    for sample in read_sample_sheet(sheet, distinct=True):
        assert sample.image
        files = FileSet([sample.image], [sample.cytoskeleton] if sample.cytoskeleton else [])
        try:
            scenes = {path: open_file(path, options) for path in (*files.dna, *files.cytoskeleton)}
            fields = _fields(files, scenes, options, sample.name or sample.image.stem)
        except MitoflowError as error:
            plan.fail(sample.image, error, sample.name)
            continue
        for one in fields:
            frame = one.design.get("time") if one.scene.times > 1 else None
            one.design |= sample.design
            if frame and "time" in sample.design:  # a movie's frames stay apart
                one.design["time"] += f" + {frame}"
        plan.fields += fields


def _add_files(plan: Plan, paths: list[Path], options: ChannelOptions) -> None:
    scenes, broken = {}, set()
    for path in paths:
        try:
            scenes[path] = open_file(path, options)
        except MitoflowError as error:
            plan.fail(path, error)
            broken.add(path)

    def whole(path: Path) -> bool:  # holds its own channels, or is asked for by colour
        scene = scenes[path][0] if path in scenes else None
        if scene and scene.photograph:
            return options.dna in ("red", "green", "blue")
        return bool(scene and len(scene.channels) > 1)

    # Broken files are grouped too, so that an actin image never stands in for a lost DNA image.
    sets = file_sets([path for path in paths if not whole(path)], options.dna, options.cytoskeleton)
    sets += [FileSet([path]) for path in paths if whole(path)]
    order = {path: place for place, path in enumerate(paths)}
    fields = []
    for files in sorted(sets, key=lambda files: order[files.dna[0]]):
        path = files.dna[0]
        if broken.intersection([*files.dna, *files.cytoskeleton]):
            continue
        try:
            if files.fault:
                raise MitoflowError(f"{path}: {files.fault}")
            fields += _fields(files, scenes, options, path.stem)
        except MitoflowError as error:
            plan.fail(path, error)
    add_folders(fields)
    plan.fields += fields


def _fields(
    files: FileSet, scenes: dict[Path, list[Scene]], options: ChannelOptions, stem: str
) -> list[Field]:
    """A field for each scene and time point."""
    path, fields = files.dna[0], []
    layout = [(scene.shape, scene.times) for scene in scenes[path]]
    for other in (*files.dna, *files.cytoskeleton):
        if [(scene.shape, scene.times) for scene in scenes[other]] != layout:
            raise MitoflowError(f"{other}: its size differs from that of {path.name}")
    for position, scene in enumerate(scenes[path]):
        with naming(path):
            dna = [_dna(p, scenes[p][position], position, files, options) for p in files.dna]
            cytoskeleton = [
                _alone(other, scenes[other][position], position, options.cytoskeleton)
                for other in files.cytoskeleton
            ] or _cytoskeleton_within(dna[0], options)
        for time in range(scene.times):
            name, design = stem, design_in_name(path)
            if len(layout) > 1:
                name, design["site"] = f"{name}_s{position + 1}", str(position + 1)
                design |= {"scene": scene.name} if scene.name else {}
            if scene.times > 1:
                name, design["time"] = f"{name}_t{time}", str(time)
            at_time = ([replace(one, time=time) for one in part] for part in (dna, cytoskeleton))
            fields.append(Field(name, next(at_time), next(at_time), design))
    return fields


def _dna(
    path: Path, scene: Scene, position: int, files: FileSet, options: ChannelOptions
) -> Source:
    if files.dna_by_file or (files.cytoskeleton and len(scene.channels) == 1):
        return _alone(path, scene, position, None)
    if options.dna:
        return Source(
            path, scene, position, 0, channels.choose(scene.channels, options.dna, "--dna")
        )
    if scene.photograph:
        return Source(path, scene, position, 0, 2, guessed=True)
    return Source(path, scene, position, 0, channels.choose_dna(scene.channels, path.stem))


def _alone(path: Path, scene: Scene, position: int, wanted: str | None) -> Source:
    """A file that holds one stain, in grey or in whichever colour it was saved."""
    if scene.photograph:
        return Source(path, scene, position, channel=BRIGHTEST)
    if len(scene.channels) == 1:
        return Source(path, scene, position)
    channel = channels.choose(scene.channels, wanted or "(not given)", "--cytoskeleton")
    return Source(path, scene, position, 0, channel)


def _cytoskeleton_within(dna: Source, options: ChannelOptions) -> list[Source]:
    if options.cytoskeleton:
        channel = channels.choose(dna.scene.channels, options.cytoskeleton, "--cytoskeleton")
        if channel == dna.channel:
            raise MitoflowError("--cytoskeleton names the DNA channel")
        return [replace(dna, channel=channel, guessed=False)]
    if dna.scene.photograph and dna.channel == 2:
        return [replace(dna, channel=0, guessed=True)]
    return []
