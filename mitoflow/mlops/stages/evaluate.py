"""Scores the trained model on the test split."""

import shutil

from mitoflow.assays.contract import Evaluator, Method
from mitoflow.learning.models import open_model
from mitoflow.mlops.tracking import Tracker, flattened
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import fresh_folder, read_json, write_json


def evaluate(workspace: Workspace, method: Method) -> str:
    model = open_model(workspace.needed(method, "model", "train"))
    manifest = workspace.manifest(method.assay, "test")
    out = fresh_folder(workspace.artifact(method, "evaluation"))
    evaluator: Evaluator = method.module("evaluate")
    metrics = evaluator.evaluate(model, manifest, workspace.params(method.assay), out)
    write_json(workspace.artifact(method, "metrics.json"), metrics)
    shutil.copyfile(out / "counts.csv", workspace.artifact(method, "counts.csv"))  # for `dvc plots`

    tracker = Tracker(workspace, method)
    run = tracker.training_run(read_json(workspace.needed(method, "training.json", "train")))
    tracker.log(run, {"test": metrics})
    tracker.client.log_artifacts(run, str(out), "evaluation")
    return "\n".join(f"{name:<55} {value:.4g}" for name, value in flattened(metrics).items())
