"""Every model, with all features and with the active ones, over many random splits."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupShuffleSplit, train_test_split

from mitoflow.assays.contract import Spread
from mitoflow.assays.morphology import figures
from mitoflow.assays.morphology.cells import Cells
from mitoflow.assays.morphology.dataset import labelled_cells
from mitoflow.assays.morphology.delong import delong
from mitoflow.assays.morphology.folds import Fold, as_the_paper, best_setting, five_folds, mean_auc
from mitoflow.assays.morphology.models import Scaling, l1_weights, unchecked
from mitoflow.assays.morphology.params import Params
from mitoflow.assays.morphology.settings import GRIDS, ModelSettings
from mitoflow.imaging import Array
from mitoflow.reports import agreement
from mitoflow.reports.exports import write_frame

SLOW = ("forest", "mlp", "voting")
VOTERS = ("voting", "l1", "l2", "svm", "forest")
TEST_SHARE = 0.2
SPLITS_A_JOB = 20  # of the quick models


def parted(cells: Cells, settings: ModelSettings, number: int) -> tuple[Array, Array]:
    everyone = np.arange(len(cells.labels))
    if settings.protocol == "paper":
        return tuple(train_test_split(everyone, test_size=TEST_SHARE, random_state=number))
    return next(
        GroupShuffleSplit(1, test_size=TEST_SHARE, random_state=number).split(
            everyone, groups=cells.groups
        )
    )


def one_split(
    cells: Cells, active: Array, settings: ModelSettings, kinds: Sequence[str], number: int
) -> list[dict[str, Any]]:
    """Each kind searches its grid on the training part, and is scored on the rest."""
    inside, outside = parted(cells, settings, number)
    if min(len(set(cells.labels[inside])), len(set(cells.labels[outside]))) < 2:
        return []
    values = cells.values
    if settings.protocol == "paper":
        values = Scaling.of(values[inside])(values)[:, active | (settings.features == "all")]
    with unchecked():
        folds = five_folds(cells, values, inside, settings)
        final = Fold.of(cells, values, inside, outside, settings)
        chosen = {kind: best_setting(kind, folds) for kind in kinds}
        return [
            {
                "protocol": settings.protocol,
                "model": kind,
                "features": settings.features,
                "split": number,
            }
            | {
                "auc": mean_auc(final.answers, final.evidence(kind, setting)),
                "accuracy": final.accuracy(kind, setting),
            }
            | {
                "setting": setting,
                "answers": final.answers,
                "evidence": final.evidence(kind, setting),
            }
            for kind, setting in chosen.items()
        ]


def _job(
    cells: Cells, active: Array, job: tuple[ModelSettings, list[str], range]
) -> list[dict[str, Any]]:
    settings, kinds, numbers = job
    return [row for number in numbers for row in one_split(cells, active, settings, kinds, number)]


def compare(manifest: pd.DataFrame, params: Params, out: Path, spread: Spread) -> dict[str, Any]:
    every = Cells.of(labelled_cells(manifest), params.voting.prepare.leave_out)
    asked = params.compare
    results = {}
    data, splits = ", ".join(sorted(set(manifest["dataset"]))), []
    for protocol in asked.protocols:
        cells, title = every.under(protocol), f"{data}, {protocol} protocol"
        base = ModelSettings(**params.voting.train.model_dump() | {"protocol": protocol})
        with unchecked():
            c = as_the_paper(cells, base)[1] if protocol == "paper" else base.selection_c
            weights = l1_weights(Scaling.of(cells.values)(cells.values), cells.labels, c)
        jobs = []
        for features in ("all", "active"):
            settings = base.model_copy(update={"features": features})
            slow = [kind for kind in SLOW if kind != "voting" or features == "active"]
            jobs += [(settings, slow, range(n, n + 1)) for n in range(asked.slow_repeats)]
            starts = range(0, asked.repeats, SPLITS_A_JOB)
            quick = [kind for kind in GRIDS if kind not in SLOW]
            jobs += [
                (settings, quick, range(n, min(asked.repeats, n + SPLITS_A_JOB))) for n in starts
            ]
        table = pd.DataFrame(
            [row for rows in spread(partial(_job, cells, weights != 0), jobs) for row in rows]
        )
        splits.append(table.drop(columns=["answers", "evidence"]))
        by_model = dict(iter(table.groupby(table["model"] + ", " + table["features"])))
        named = cells.active(weights)
        figures.draw_weights(out / f"{protocol}_weights.png", named, title)
        figures.draw_spread(
            out / f"{protocol}_auc.png",
            {name: runs["auc"].to_numpy() for name, runs in by_model.items()},
            title,
        )
        medians = {
            name: {
                "repeats": len(runs),
                "auc": float(runs["auc"].median()),
                "accuracy": float(runs["accuracy"].median()),
            }
            for name, runs in by_model.items()
        }
        first = table[table["split"] == table["split"].min()]
        results[protocol] = {"c": c, "weights": named, "medians": medians} | _curves(
            first, out / f"{protocol}_roc.png", title
        )
    write_frame(out / "splits.csv", pd.concat(splits))
    return {"data": data} | results


def _curves(first: pd.DataFrame, path: Path, title: str) -> dict[str, Any]:
    """ROC curves and DeLong's tests on the first split: its last class against the rest."""
    last = first["answers"].iloc[0].max()
    curves = {
        f"{row.model}, {row.features}": (row.answers == last, row.evidence[:, last])
        for row in first.itertuples()
    }
    voters = {kind: curves[name] for kind in VOTERS if (name := f"{kind}, active") in curves}
    agreement.roc_curves(path, voters, title)
    chance = {name: delong(*curve) for name, curve in curves.items()}
    pairs = {
        f"{a} against {b}": delong(*voters[a], voters[b][1]) for a, b in combinations(voters, 2)
    }
    return {
        name: {key: p for key, p in tests.items() if np.isfinite(p)}
        for name, tests in (("delong_against_chance", chance), ("delong_between", pairs))
    }
