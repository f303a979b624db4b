"""Label matrices and Kaplan–Meier curves."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from mitoflow.assays.mitosis.pictures import COLOURS, painted
from mitoflow.imaging import Array
from mitoflow.reports import links
from mitoflow.reports.figures import PALETTE, figure, group_lines
from mitoflow.statistics.survival import kaplan_meier


def label_matrices(
    path: Path, panels: Mapping[str, Sequence[Array]], names: Sequence[str], title: str
) -> None:
    with figure(path, 1.4 + 2.6 * len(panels), 3.4) as drawn:
        row = drawn.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (name, sequences) in zip(row, panels.items(), strict=True):
            axes.imshow(painted(sequences, names)[..., ::-1], aspect="auto", interpolation="none")
            axes.set(title=name, xlabel="Frame")
        row[0].set(ylabel="Sequence")
        for name in names:
            axes.scatter([], [], color=COLOURS[name], marker="s", label=name)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        drawn.suptitle(title)


def survival(path: Path, mitoses: pd.DataFrame, unit: str) -> None:
    """`mitoses` has `group`, `replicate`, `ended`, and durations in the column `unit`."""

    def curve(members: pd.DataFrame) -> tuple[Array, Array]:
        times, lasting = kaplan_meier(
            members[unit].to_numpy(float), members["ended"].to_numpy(bool)
        )
        return times, 100 * lasting

    with figure(path, 6.2, 3.3) as drawn:
        axes, groups = drawn.subplots(), list(mitoses.groupby("group", sort=False))
        for index, (_, members) in enumerate(groups):
            colour, (times, lasting) = PALETTE[index % len(PALETTE)], curve(members)
            cut_short = np.isin(times, members[unit][~members["ended"]])
            axes.plot(times[cut_short], lasting[cut_short], "|", color=colour)
            for _, part in (
                members.groupby("replicate") if members["replicate"].nunique() > 1 else ()
            ):
                axes.step(*curve(part), where="post", color=colour, lw=0.6, alpha=0.4)
        group_lines(
            axes,
            [(name, *curve(members)) for name, members in groups],
            link=links.condition,
            drawstyle="steps-post",
        )
        axes.set(
            xlabel=f"{unit.capitalize()} in mitosis", ylabel="Still in mitosis (%)", ylim=(0, 103)
        )
