"""Runs the production model on the workspace's batch; until there is one, the newest."""

from mitoflow.assays.contract import Method, Predictor, assay_module
from mitoflow.learning.models import open_model
from mitoflow.mlops.registry import Registry
from mitoflow.mlops.workspace import Workspace


def batch(workspace: Workspace, method: Method) -> str:
    model = Registry(workspace).model(method, "production") or open_model(
        workspace.needed(method, "model", "train"), f"{method.registry_name} as just trained"
    )
    predictor: Predictor = assay_module(method.assay, "predict")
    out = workspace.artifact(method, "results")
    failed = predictor.predict_batch(
        model, workspace.batch(method.assay), workspace.params(method.assay), out
    )
    warning = f"\n{failed} input(s) failed; see {out / 'errors.csv'}" if failed else ""
    return f"Model: {model.origin}\nReport: {out / 'report.html'}{warning}"
