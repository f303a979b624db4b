"""From corrections to a promoted model, by the command line, with public labels as the corrections.

    python -m pipelines.micronuclei.loop masks FOLDER
    python -m pipelines.micronuclei.loop phenotypes FOLDER

Each makes a workspace with only the starter data in the new FOLDER, and adds to `loop.json`.
The shipped models have seen neither `coelho` nor `boyd`, whose terms allow evaluation only: do not
pass on the models that this trains.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tifffile

from mitoflow.assays.contract import Method
from mitoflow.assays.micronuclei.labels.layouts import items
from mitoflow.assays.micronuclei.labels.truth import read_truth
from mitoflow.datasets.catalogue import CATALOGUE, fetch
from mitoflow.datasets.manifest import hashed_split
from mitoflow.imaging import Array
from mitoflow.imaging.matching import overlaps
from mitoflow.inference.models import open_model
from mitoflow.mlops.workspace import Workspace
from mitoflow.nuclei.thresholds import NUCLEUS_IOU
from mitoflow.results.workers import usable_cores
from mitoflow.review.results import Results
from mitoflow.storage import read_json, write_json
from mitoflow.training.comparison import difference
from pipelines.micronuclei.arrest import CELLS, compose_field, cutouts

RESULTS = Path(__file__).with_name("loop.json")
DECISIONS = 100
# `boyd`'s wells in the rows A to D served to choose the recipe, and are not used here.
REVIEWED_ROWS, OTHER_ROWS = "EF", "GH"
Composed = dict[str, tuple[Array, list[str]]]  # by field: its label image, and each id's phenotype


def command(lab: Path, *words: str | Path) -> None:
    print("$", *words, flush=True)
    subprocess.run([sys.executable, "-m", *words], cwd=lab, check=True)


def public(folder: Path, name: str) -> pd.DataFrame:
    """A manifest of a dataset that is fetched beside the workspace, which never sees it."""
    fetch(CATALOGUE[name], folder / name)
    rows = []
    for item in items(folder / name):
        split = item["split"] or hashed_split(f"{name}/{item['group']}", 0.15, 0.25)
        texts = {column: str(value or "") for column, value in item.items()}
        rows.append(texts | {"item": texts["image"], "split": split})
    return pd.DataFrame(rows).assign(dataset=name, root=folder)


def count(lab: Path, images: str, out: str) -> Path:
    command(lab, "mitoflow", "count", f"../{images}", "--out", f"../{out}")
    return lab.parent / out


def learn(lab: Path, method: Method) -> dict[str, Any]:
    """The three commands that a lab types after its review. A refusal ends the study."""
    began, before = time.monotonic(), os.times()
    command(lab, "mitoflow", "data", "import", "micronuclei", "../reviewed")
    command(lab, "dvc", "repro", f"register@{method.assay}-{method.name}")
    command(lab, "mitoflow", "promote", method.registry_name)
    after = os.times()
    return {
        "promoted": True,
        "cores": usable_cores(),
        "wall_seconds": round(time.monotonic() - began),
        "cpu_seconds": round(sum(after[2:4]) - sum(before[2:4])),
    }


def at_home(lab: Path, method: Method, tested: pd.DataFrame) -> dict[str, Any]:
    """Each class's F1 before and after, on the test items of the shipped model's own datasets."""
    workspace, shipped = Workspace(lab), method.shipped_model()
    new, params = open_model(workspace.artifact(method, "model")), workspace.params("micronuclei")
    assert shipped
    scores = {}
    for name, rows in tested[tested["split"] == "test"].groupby("dataset"):
        both = (method.stages.evaluator.outcomes(m, rows, params, new) for m in (new, shipped))
        found = difference(*both)
        pairs = found.classes | {"mean": (found.new, found.old)}
        scores[name] = {
            kind: {"before": round(old, 4), "after": round(now, 4)}
            for kind, (now, old) in pairs.items()
        }
    return scores


def masks(lab: Path) -> dict[str, Any]:
    """Two fields of each of `coelho`'s cell lines are corrected, and the third is counted."""
    folder, method, labels = lab.parent, Method.named("micronuclei"), {}
    for row in public(folder, "coelho").to_dict("records"):
        image = Path(row["image"])
        name = f"{image.parent.name}-{image.stem}"
        target = folder / ("others" if image.stem == "dna-3" else "images")
        target.mkdir(exist_ok=True)
        shutil.copyfile(image, target / f"{name}.png")
        labels[name] = read_truth(row).nuclei.astype(np.uint16)

    def errors(results: Path) -> dict[str, int]:
        """The dataset has no micronuclei, so each one that is found is false."""
        wrong = {"nuclei": 0, "micronuclei": len(pd.read_csv(results / "micronuclei.csv"))}
        for path in results.glob("masks/*_nuclei.tif"):
            true = labels[path.name.removesuffix("_nuclei.tif")]
            tally = overlaps(true, tifffile.imread(path)).tally(NUCLEUS_IOU)
            wrong["nuclei"] += tally.found + tally.true - 2 * tally.matched
        return wrong | {"all": sum(wrong.values())}

    reviewed = count(lab, "images", "reviewed")
    before = {"corrected": errors(reviewed), "others": errors(count(lab, "others", "before"))}
    for path in list(reviewed.glob("masks/*_nuclei.tif")):
        nuclei = labels[name := path.name.removesuffix("_nuclei.tif")]
        tifffile.imwrite(path, nuclei)
        tifffile.imwrite(path.with_name(f"{name}_micronuclei.tif"), 0 * nuclei)
    figures = learn(lab, method)
    after = {
        "corrected": errors(count(lab, "images", "again")),
        "others": errors(count(lab, "others", "after")),
    }
    home = [public(folder, name) for name in ("bbbc039", "dsb2018")]
    home.append(Workspace(lab).manifest("micronuclei", "test"))
    return figures | {
        "errors": {"before": before, "after": after},
        "home": at_home(lab, method, pd.concat(home)),
    }


def compose(crops: pd.DataFrame, folder: Path) -> Composed:
    cells, random, composed = cutouts(crops), np.random.default_rng(0), {}
    folder.mkdir()
    for part in np.array_split(random.permutation(len(cells)), -(-len(cells) // CELLS)):
        image, labels = compose_field([cells[index] for index in part], random)
        tifffile.imwrite(folder / f"{(name := f'field{len(composed)}')}.tif", image)
        composed[name] = labels, [cells[index].phenotype for index in part]
    return composed


def largest_overlaps(results: Path, field: str, labels: Array) -> pd.DataFrame:
    """The pairs of a composed cell and a counted nucleus that overlap, the largest first."""
    found = tifffile.imread(results / f"masks/{field}_nuclei.tif")
    both = (labels > 0) & (found > 0)
    pairs = pd.DataFrame({"cell": labels[both], "nucleus": found[both]})
    return pairs.value_counts().reset_index()


def wrong_phenotypes(results: Path, composed: Composed) -> dict[str, int]:
    """By label. A cell that is not found is called wrongly."""
    calls = pd.read_csv(results / "nuclei.csv").set_index(["field", "nucleus"])["phenotype"]
    wrong = []
    for field, (labels, phenotypes) in composed.items():
        pairs = largest_overlaps(results, field, labels).drop_duplicates("cell")
        called = {cell: calls[field, nucleus] for cell, nucleus, _ in pairs.to_numpy().tolist()}
        wrong += [label for cell, label in enumerate(phenotypes, 1) if called.get(cell) != label]
    return pd.Series(wrong).value_counts().sort_index().to_dict() | {"all": len(wrong)}


def phenotypes(lab: Path) -> dict[str, Any]:
    """The nuclei that the review offers first get their labels, in fields composed of `boyd`."""
    folder, method = lab.parent, Method.named("micronuclei", "phenotype")
    crops = public(folder, "boyd")
    rows = crops["image"].map(lambda path: Path(path).name[0])
    shown = compose(crops[rows.isin(list(REVIEWED_ROWS))], folder / "images")
    others = compose(crops[rows.isin(list(OTHER_ROWS))], folder / "others")
    reviewed = count(lab, "images", "reviewed")
    before = wrong_phenotypes(count(lab, "others", "before"), others)

    answers = {
        (field, nucleus): labelled[cell - 1]
        for field, (labels, labelled) in shown.items()
        for cell, nucleus, _ in largest_overlaps(reviewed, field, labels).to_numpy()[::-1].tolist()
    }
    offered = [(r["field"], r["nucleus"]) for r in Results(reviewed).most_instructive(DECISIONS)]
    decisions = [(*nucleus, answers.get(nucleus, "reject")) for nucleus in offered]
    sheet = pd.DataFrame(decisions, columns=["field", "nucleus", "decision"])
    sheet.to_csv(folder / "review.csv", index=False)
    command(lab, "mitoflow", "report", reviewed, "--review", folder / "review.csv")
    return learn(lab, method) | {
        "data": "composed",
        "cells": sum(len(labelled) for _, labelled in others.values()),
        "errors": {
            "before": before,
            "after": wrong_phenotypes(count(lab, "others", "after"), others),
        },
        "home": at_home(lab, method, public(folder, "mitocheck")),
    }


def main(kind: str, folder: Path) -> None:
    study = {"masks": masks, "phenotypes": phenotypes}[kind]
    folder.mkdir(parents=True)
    command(folder, "mitoflow", "init", "lab", "--assay", "micronuclei")
    command(folder / "lab", "mitoflow", "data", "fetch")
    figures = study(folder / "lab")
    write_json(RESULTS, (read_json(RESULTS) if RESULTS.is_file() else {}) | {kind: figures})


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).absolute())
