"""From what the user names (files, folders, sample sheets, arrays) to sources."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.scene import Scene
from mitoflow.inputs import sidecars
from mitoflow.inputs.channels import pick_channels, pick_marker
from mitoflow.inputs.folders import absolute
from mitoflow.inputs.mask_files import NUCLEUS_ENDINGS, given_masks, pair_arrays
from mitoflow.inputs.planner import Planner, completed
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Plane, Source
from mitoflow.inputs.summary import summarise
from mitoflow.inputs.units import Failure, add_folders, make_unique
from mitoflow.tables import TABLE_SUFFIXES

if TYPE_CHECKING:
    from pandas import DataFrame

Input: TypeAlias = "str | os.PathLike[str] | Array | DataFrame"
Masks: TypeAlias = str | os.PathLike[str] | Array | Sequence[Array]


@dataclass
class Discovery:
    sources: list[Source]
    failures: list[Failure]
    summary: str  # what was understood, in a line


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
    sidecars.forget()
    planner, sources, loose = Planner(selection), list[Source](), list[Path]()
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
    return Discovery(sources, planner.failures, summarise(sources, selection, planner.passed_over))


def array_source(pixels: Array, name: str, selection: Selection) -> Source:
    """The axes are (T, Y, X) for a movie, (C, Y, X) or (Y, X) for several channels, or (Y, X)."""
    several = selection.stain == "all" or selection.markers
    axes = "T, Y, X" if selection.movies else "C, Y, X" if several else "Y, X"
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
    source = Source(name, [planes], list(scene.channels), label=name, imaged_channels=len(planes))
    if selection.markers:
        picks = pick_channels([scene], False, replace(selection, dna=selection.dna or 1), name)
        source.planes = [[planes[pick.channel] for pick in picks]]
        source.channels = [scene.channels[pick.channel] for pick in picks]
        for marker, wanted in selection.markers.items():
            source.markers[marker] = planes[pick_marker(scene, wanted, own_file=False)]
    return completed(source, selection)
