"""The default network beside the paper's, `predict`, and the search beside a plain loop."""

import os
import shutil
import time
from pathlib import Path

import numpy as np
import yaml

from benchmarks.timing import MITOFLOW, predict, row, sealed, timed
from mitoflow.assays.cell_cycle import train
from mitoflow.assays.cell_cycle.cells import Cells
from mitoflow.assays.cell_cycle.classifier import Classifier
from mitoflow.assays.cell_cycle.cutting import Levels, crops_at
from mitoflow.assays.cell_cycle.settings import CnnSettings, SlimSettings
from mitoflow.assays.cell_cycle.simulation import CHANNELS, draw_field, write_field
from mitoflow.batch.workers import usable_cores
from mitoflow.datasets.catalogue import CATALOGUE, fetch
from mitoflow.learning.loop import fit
from mitoflow.learning.runtime import Hardware
from mitoflow.storage import read_json

SEEDS, TRIALS, MARGINS = 3, 12, (0.02, 0.005)


def networks(work: Path) -> Path:
    """On simulated crops of 130 px. The default is trained, since its doubts cost it time."""
    random, crops, phases = np.random.default_rng(0), [], []
    for drawn in (draw_field(random) for _ in range(8)):
        field = drawn.stack.max(0)[:2]
        crops.append(Levels.of(field, "foreground")(crops_at(field, drawn.centres, 130, 2)))
        phases += ["G2" if phase == "G2" else "G1/S" for phase in drawn.phases]
    cells = Cells(
        np.concatenate(crops), np.array(phases), np.full(len(phases), np.nan), np.zeros(0)
    )
    facts = {
        "classes": ["G1/S", "G2"],
        "channels": CHANNELS[:2],
        "all_channels": CHANNELS,
        "dna": "Hoechst",
    }
    facts |= {"marker": None, "levels": None, "standardise": "foreground", "pixel_size": None}
    rates = []
    for settings in (CnnSettings(steps=1, reports=1), SlimSettings(steps=200, reports=1)):
        task = train.CellTask(cells, cells, facts, settings)
        *_, last = fit(task, settings)
        model = sealed(work / settings.NETWORK, "cell_cycle", settings.NETWORK, task, last.network)
        classifier, start = (
            Classifier.load(model, Hardware(threads=usable_cores())),
            time.perf_counter(),
        )
        for _ in range(3):
            classifier.probabilities(cells.crops)
        rates.append(3 * len(phases) / (time.perf_counter() - start))
        row(
            f"1,000 simulated crops of 130x130, `{settings.NETWORK}`",
            1000 / rates[-1],
            None,
            f"{rates[-1] / rates[0]:.1f} times `cnn`",
        )
    return model.folder


def search(work: Path) -> None:
    """The time until a trial first comes near the search's best score, and to its end."""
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
            timed([MITOFLOW, stage, "cell_cycle", "--method", "cnn"])
        whole, _ = timed([MITOFLOW, "tune", "cell_cycle", "--method", "cnn"])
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
        row(f"{TRIALS} trials on `jurkat` one by one, {name}", plain)
        row(
            "the same by `mitoflow tune`",
            ours,
            None,
            f"{ours / plain:.2f} of that, over {SEEDS} seeds",
        )


def run(work: Path, peer: str | None) -> None:
    model = networks(work)
    write_field(work / "field.tif", draw_field(np.random.default_rng(1), across=16))
    for count in (4, 100):
        (fields := work / f"fields{count}").mkdir()
        for number in range(count):
            os.link(work / "field.tif", fields / f"{number}.tif")
        row(
            f"{count} simulated fields of 256 cells",
            *predict("cell_cycle", fields, "--model", model),
        )
    search(work)
