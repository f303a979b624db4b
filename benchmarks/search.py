"""`mitoflow tune` beside the same trials in a plain loop."""

import shutil
import time
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import yaml

from benchmarks.timing import Timing, row, timed
from mitoflow.assays.cell_cycle import train
from mitoflow.assays.cell_cycle.settings import CnnSettings
from mitoflow.datasets.catalogue import CATALOGUE, fetch
from mitoflow.storage import read_json
from mitoflow.training.loop import fit

if TYPE_CHECKING:
    from benchmarks.run import Bench

SEEDS, TRIALS, MARGINS = 3, 12, (0.02, 0.005)


def run(bench: "Bench") -> None:
    work = bench.work
    fetch(CATALOGUE["jurkat"], work / "raw/cell_cycle/jurkat")
    study = Path(__file__).parents[1] / "pipelines/cell_cycle"
    shutil.copyfile(study / "dvc.yaml", work / "dvc.yaml")
    params = yaml.safe_load((study / "params.yaml").read_text())
    own, artifacts = params["cell_cycle"]["cnn"], work / "artifacts/cell_cycle/cnn"
    own["tune"] |= {"variants": [{}], "early_stopping": True, "parallel": 2, "trials": TRIALS}
    own["tune"]["override"] = {"steps": 270, "reports": 9}
    totals = np.zeros((len(MARGINS) + 1, 2))
    for seed in range(SEEDS):
        own["train"]["seed"] = seed
        (work / "params.yaml").write_text(yaml.safe_dump(params))
        for stage in ("validate", "prepare") if not seed else ():
            timed("mitoflow", stage, "cell_cycle", "--method", "cnn")
        whole = timed("mitoflow", "tune", "cell_cycle", "--method", "cnn").seconds
        trials = sorted(read_json(artifacts / "search/trials.json"), key=lambda one: one["trial"])
        reports = [report for one in trials for report in one["reports"]]
        starting = whole - max(report["seconds"] for report in reports)
        ours = [(starting + report["seconds"], report["score"]) for report in reports]
        start, plain = time.perf_counter(), []
        for trial in (one for one in trials if one["reports"]):
            settings = CnnSettings(**own["train"] | own["tune"]["override"] | trial["settings"])
            for report in fit(train.task(artifacts / "patches", settings, None), settings):
                plain.append((time.perf_counter() - start, report.metrics["score"]))
        best = min(max(score for _, score in side) for side in (plain, ours))  # both reach it
        for place, margin in enumerate(MARGINS):
            totals[place] += [
                min(t for t, score in side if score >= best - margin) for side in (plain, ours)
            ]
        totals[-1] += plain[-1][0], whole
    names = [*(f"to within {margin} of the best" for margin in MARGINS), "to the end"]
    for name, (plain, ours) in zip(names, totals / SEEDS, strict=True):
        row(f"{TRIALS} trials, {name}", Timing(ours), "one by one, without Ray", Timing(plain))
