"""Features beside `cp-measure`, and the repeated search beside `GridSearchCV`."""

import os
import time
import warnings
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.model_selection import GridSearchCV, ParameterGrid

from benchmarks.timing import Timing, row
from mitoflow.assays.morphology.cells import Cells
from mitoflow.assays.morphology.compare import one_split, parted
from mitoflow.assays.morphology.folds import as_the_paper
from mitoflow.assays.morphology.layouts import groups
from mitoflow.assays.morphology.models import Scaling, Setting, build
from mitoflow.assays.morphology.settings import GRIDS, ModelSettings, Outlining
from mitoflow.datasets.catalogue import CATALOGUE, fetch
from pipelines.morphology.outlines import against_cp_measure, outlined

if TYPE_CHECKING:
    from benchmarks.run import Bench

NAMES = {"c": "C", "neighbours": "n_neighbors", "units": "hidden_layer_sizes"}
NAMES |= {"c_l1": "l1__C", "c_l2": "l2__C", "c_svm": "calibrated_svm__estimator__C"}
SPLITS = 2


def plain_search(
    kind: str, values: np.ndarray, labels: np.ndarray, trees: int, jobs: int
) -> Setting:
    settings = list(ParameterGrid(GRIDS[kind]))
    listed = [{NAMES.get(name, name): [value] for name, value in one.items()} for one in settings]
    with warnings.catch_warnings(action="ignore"):
        search = GridSearchCV(build(kind, settings[0], labels, trees, 0), listed, n_jobs=jobs)
        return settings[search.fit(values, labels).best_index_]


def search(folder: Path) -> None:
    parts = [one.cells.assign(item=one.name) for one in groups(folder, Outlining(), "class")]
    cells, settings = Cells.of(pd.concat(parts).sort_index()), ModelSettings(protocol="paper")
    active = as_the_paper(cells, settings)[0] != 0
    ours = partial(one_split, cells, active, settings)
    Parallel(2)(delayed(ours)(["l1"], number) for number in range(2))  # both sides get warm workers
    start = time.perf_counter()
    found = Parallel(2)(delayed(ours)(list(GRIDS), number) for number in range(SPLITS))
    seconds, start, same = time.perf_counter() - start, time.perf_counter(), []
    for chosen in (one for rows in found for one in rows):
        inside, _ = parted(cells, settings, chosen["split"])
        standard = Scaling.of(cells.values[inside])(cells.values[inside])[:, active]
        same.append(
            plain_search(chosen["model"], standard, cells.labels[inside], settings.trees, 2)
            == chosen["setting"]
        )
    plain = time.perf_counter() - start
    name = f"seven grids on {SPLITS} splits; {sum(same)} of {len(same)} choices agree"
    row(name, Timing(seconds), "`GridSearchCV(n_jobs=2)`", Timing(plain))


def run(bench: "Bench") -> None:
    work = bench.work
    os.environ["PYTHONWARNINGS"] = "ignore"  # for the plain search's workers
    for name in ("usiigaci", "kothapalli"):
        fetch(CATALOGUE[name], work / name)
    fields = outlined(work / "usiigaci")
    compared = against_cp_measure(fields)
    theirs, ours = compared["seconds"].values()
    row(f"31 features of {compared['cells']} cells", Timing(ours), "`cp-measure`", Timing(theirs))
    search(work / "kothapalli")
