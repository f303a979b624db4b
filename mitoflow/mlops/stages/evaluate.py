"""Scores the trained model on the test split."""

import shutil

from mitoflow.assays.contract import Method
from mitoflow.inference.models import open_model
from mitoflow.mlops.tracking import Tracker, flattened
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import building, write_json


def evaluate(workspace: Workspace, method: Method, track: bool = True) -> str:
    model = open_model(workspace.needed(method, "model", "train"))
    manifest = workspace.manifest(method.assay, "test")
    evaluator = method.stages.evaluator
    with building(workspace.artifact(method, "evaluation")) as out:
        metrics = evaluator.evaluate(model, manifest, workspace.params(method.assay), out)
        flat = flattened(metrics)
        # The figure comes first, since MLflow's lists cut text short.
        leading = [f"{v:.3f} {k}" for k, v in flat.items() if k.endswith(evaluator.HEADLINE)]
        write_json(out / "scored.json", {"model": model.hash, "headline": ", ".join(leading)})
        write_json(workspace.artifact(method, "metrics.json"), metrics)
        shutil.copyfile(out / "counts.csv", workspace.artifact(method, "counts.csv"))  # dvc plots
    if track:
        Tracker(workspace, method).training_run()
    return "\n".join(f"{name:<55} {value:.4g}" for name, value in flat.items())
