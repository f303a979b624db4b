"""Label matrices, film strips and Kaplan–Meier curves."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from mitoflow.assays.mitosis.stages import SIX, THREE
from mitoflow.imaging import Array
from mitoflow.imaging.resample import resize
from mitoflow.reports.figures import PALETTE, figure, group_lines
from mitoflow.reports.pictures import colour_bytes, jpeg
from mitoflow.statistics.survival import kaplan_meier

COLOURS = dict(
    zip(SIX, ["#c9d3d9", "#f0e442", "#e69f00", "#d55e00", "#0072b2", "#56b4e9"], strict=True)
)
COLOURS |= {THREE[1]: COLOURS["metaphase"], THREE[2]: COLOURS["anaphase"]}
UNSEEN = -1
LONGEST_STRIP, STRIP_SIDE = 22, 48


def _painted(sequences: Sequence[Array], names: Sequence[str]) -> Array:
    """A row for each sequence, in OpenCV's colours; white where there is no frame."""
    matrix = np.full((len(sequences), max(map(len, sequences))), UNSEEN)
    for row, stages in zip(matrix, sequences, strict=True):
        row[: len(stages)] = stages
    colours = [*(COLOURS[name] for name in names), "#ffffff"]
    return np.array([colour_bytes(colour) for colour in colours], np.uint8)[matrix]


def label_matrices(
    path: Path, panels: Mapping[str, Sequence[Array]], names: Sequence[str], title: str
) -> None:
    with figure(path, 1.4 + 2.6 * len(panels), 3.4) as drawn:
        row = drawn.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (name, sequences) in zip(row, panels.items(), strict=True):
            axes.imshow(_painted(sequences, names)[..., ::-1], aspect="auto", interpolation="none")
            axes.set(title=name, xlabel="Frame")
        row[0].set(ylabel="Sequence")
        for name in names:
            axes.scatter([], [], color=COLOURS[name], marker="s", label=name)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        drawn.suptitle(title)


def label_picture(sequences: Sequence[Array], names: Sequence[str]) -> bytes:
    """A label matrix for a page, which is quicker to make than a figure."""
    picture = _painted(sequences, names)
    size = min(960, 24 * picture.shape[1]), min(600, 5 * len(picture) + 7)
    return jpeg(cv2.resize(picture, size, interpolation=cv2.INTER_NEAREST))


def strip_places(length: int) -> Array:
    """A long arrest shows its start and its end, and a few frames between."""
    if length <= LONGEST_STRIP:
        return np.arange(length)
    middle = np.linspace(7, length - 8, LONGEST_STRIP - 14).astype(int)
    return np.concatenate([np.arange(7), middle, np.arange(length - 7, length)])


def film_strip(crops: Array, stages: Array, names: Sequence[str]) -> bytes:
    frames = np.hstack([resize(crop, (STRIP_SIDE, STRIP_SIDE)) for crop in crops])
    bar = np.repeat(np.repeat(_painted([stages], names), STRIP_SIDE, 1), 8, 0)
    return jpeg(np.vstack([cv2.cvtColor(frames, cv2.COLOR_GRAY2BGR), bar]))


def survival(path: Path, mitoses: pd.DataFrame, unit: str) -> None:
    """`mitoses` has `group`, `replicate`, `censored`, and durations in the column `unit`."""

    def curve(members: pd.DataFrame) -> tuple[Array, Array]:
        times, lasting = kaplan_meier(
            members[unit].to_numpy(float), ~members["censored"].to_numpy(bool)
        )
        return times, 100 * lasting

    with figure(path, 6.2, 3.3) as drawn:
        axes, groups = drawn.subplots(), list(mitoses.groupby("group", sort=False))
        for index, (_, members) in enumerate(groups):
            colour, (times, lasting) = PALETTE[index % len(PALETTE)], curve(members)
            cut_short = np.isin(times, members[unit][members["censored"]])
            axes.plot(times[cut_short], lasting[cut_short], "|", color=colour)
            for _, part in (
                members.groupby("replicate") if members["replicate"].nunique() > 1 else ()
            ):
                axes.step(*curve(part), where="post", color=colour, lw=0.6, alpha=0.4)
        group_lines(
            axes, [(name, *curve(members)) for name, members in groups], drawstyle="steps-post"
        )
        axes.set(
            xlabel=f"{unit.capitalize()} in mitosis", ylabel="Still in mitosis (%)", ylim=(0, 103)
        )
