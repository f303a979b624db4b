"""Trains the outliner that ships, and scores its recipe on each field of `usiigaci` in turn."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile
import torch

from mitoflow.assays.morphology.outliner import patches
from mitoflow.assays.morphology.outliner.model import Outliner
from mitoflow.assays.morphology.outliner.patches import Field, Patches
from mitoflow.assays.morphology.outliner.scores import tally
from mitoflow.assays.morphology.outliner.settings import OutlinerSettings
from mitoflow.assays.morphology.outliner.train import OutlinerTask
from mitoflow.assays.morphology.outliner.trust import judged
from mitoflow.assays.morphology.settings import Outlining
from mitoflow.imaging.masks import read_mask
from mitoflow.imaging.matching import Tally
from mitoflow.inference.models import Model, open_model, seal
from mitoflow.storage import fresh_folder, write_json
from mitoflow.training.loop import fit
from pipelines.morphology.outlines import dice, outlined
from pipelines.morphology.self_training import colony, self_labelled_patches, unlabelled

HERE = Path(__file__).parent
FIRST = OutlinerSettings(steps=1550, batch=32, reports=1, start_from=None)
SECOND = OutlinerSettings(steps=350, reports=1, start_from=None, learning_rate=0.0015)
DATA = {"datasets": ["cetres", "hacat", "scratch", "simulated cultures", "usiigaci"], "items": []}


def sealed(task: OutlinerTask, network: torch.nn.Module, folder: Path) -> Model:
    with torch.no_grad():
        described = task.export(network.cpu().eval(), fresh_folder(folder))
    seal(folder, {"assay": "morphology", "method": "outliner", "data": DATA} | described)
    return open_model(folder)


def new_task(parts: list[Patches], start: Model | None) -> OutlinerTask:
    validation = [patches.at_size(*field) for field in patches.held_out_cultures(8, seed=0)]
    return OutlinerTask(Patches.joined(parts), validation, start)


def trained(fields: list[Field], raw: Path, folder: Path) -> Model:
    """On people's outlines and simulations; then also on what that model makes of other images."""
    real = [patches.of_field(field, 0.64 / len(fields), 40) for field in fields]
    task = new_task([*real, patches.simulated(range(900), 0.36)], None)
    *_, last = fit(task, FIRST)
    first = sealed(task, last.network, folder.with_suffix(".first"))
    sheet = np.concatenate([patches.field_patches(*field) for field in colony(raw)])
    parts = [
        *(patches.of_field(field, 0.48 / len(fields), 10) for field in fields),
        patches.simulated(range(1000, 1160), 0.36),
        self_labelled_patches(Outliner.at(first.folder), unlabelled(raw), 0.1),
        Patches.of(sheet, 0.06, 0.35),
    ]
    *_, last = fit(task := new_task(parts, first), SECOND)
    return sealed(task, last.network, folder)


def scored(outliners: list[Outliner], fields: list[Field]) -> dict[str, Any]:
    """Each field in a run of its own, whether or not it would be refused."""
    rows, pooled = [], Tally()
    for outliner, (image, cells) in zip(outliners, fields, strict=True):
        outlines, trust = judged(outliner, image, outliner.best_zoom([image]) or 1)
        found = outlines.enlarged(image.shape, Outlining().smallest_cell)
        pooled += (matched := tally(cells, found))
        rows.append({"f1": matched.f1, "dice": dice(found > 0, cells > 0), "refused": trust.fault})
    return pooled.scores() | {"dice": np.mean([row["dice"] for row in rows]), "by_field": rows}


def deepcell(raw: Path) -> list[Field]:
    images = {path: tifffile.imread(path) for path in sorted(raw.rglob("phase.tif"))}
    return [
        (image, read_mask(next(path.parents[1].glob("RoiSet*")), image.shape, "cells"))
        for path, image in images.items()
    ]


def results(final: Model, folds: list[Model], raw: Path) -> dict[str, Any]:
    others = deepcell(raw / "deepcell")
    return {
        "model": final.hash,
        "usiigaci": scored(
            [Outliner.at(fold.folder) for fold in folds], outlined(raw / "usiigaci")
        ),
        "deepcell": scored([Outliner.at(final.folder)] * len(others), others),
    }


def main() -> None:
    raw, out = HERE / "raw", fresh_folder(HERE / "artifacts/outliner")
    fields = outlined(raw / "morphology/usiigaci")
    final = trained(fields, raw / "divisions", out / "weights")
    folds = [
        trained(fields[:held] + fields[held + 1 :], raw / "divisions", out / f"without{held}")
        for held in range(len(fields))
    ]
    write_json(out / "scores.json", results(final, folds, raw / "morphology"))


if __name__ == "__main__":
    main()
