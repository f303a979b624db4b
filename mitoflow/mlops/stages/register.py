"""Registers the trained model as the `candidate`. Only a person moves `production`."""

import warnings
from importlib.metadata import requires

import mlflow
import numpy as np
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema, TensorSpec

from mitoflow.assays.contract import Method, assay_module
from mitoflow.learning.models import Model, open_model
from mitoflow.mlops.registry import MODEL_HASH, Registry
from mitoflow.mlops.tracking import Tracker
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import read_json, write_json


def register(workspace: Workspace, method: Method) -> str:
    model = open_model(workspace.needed(method, "model", "train"))
    metrics = read_json(workspace.needed(method, "metrics.json", "evaluate"))
    record = read_json(workspace.needed(method, "training.json", "train"))
    registry, name = Registry(workspace), method.registry_name
    same = [v for v in registry.versions(method).values() if v.tags.get(MODEL_HASH) == model.hash]
    if same:
        version = same[-1]
    else:
        tracker = Tracker(workspace, method)
        run = tracker.training_run(record)
        if not any(key.startswith("test.") for key in tracker.client.get_run(run).data.metrics):
            tracker.log(run, {"test": metrics})  # it was scored against another store
            tracker.client.log_artifacts(
                run, str(workspace.artifact(method, "evaluation")), "evaluation"
            )
        logged = _log_model(workspace, method, model, run)
        if not registry.registered(method):
            registry.client.create_registered_model(name)
        tags = {
            MODEL_HASH: model.hash,
            "validation_score": f"{model.description['validation']['score']:.4f}",
        }
        version = registry.client.create_model_version(
            name, logged.model_uri, run, tags | record["tags"], model_id=logged.model_id
        )
    registry.client.set_registered_model_alias(name, "candidate", version.version)
    write_json(
        workspace.artifact(method, "registered.json"),
        {"name": name, "version": int(version.version)},
    )
    return f"{name} version {version.version} is the candidate{' (unchanged)' if same else ''}."


def _log_model(
    workspace: Workspace, method: Method, model: Model, run: str
) -> mlflow.models.model.ModelInfo:
    columns = assay_module(method.assay, "predict").COLUMNS
    signature = ModelSignature(
        # The one tensor type that MLflow lets through at any size and bit depth.
        Schema([TensorSpec(np.dtype(object), (-1,))]),
        Schema([ColSpec(kind, name) for name, kind in columns.items()]),
    )
    mlflow.set_tracking_uri(workspace.tracking_uri)
    # An input example would put a picture of the lab's cells into every version.
    warnings.filterwarnings("ignore", ".*input example was not provided")
    with mlflow.start_run(run_id=run):
        return mlflow.pyfunc.log_model(
            name=method.registry_name,
            loader_module="mitoflow.mlops.pyfunc",
            data_path=str(model.folder),
            signature=signature,
            # Not mitoflow itself: a package of that name on an index may be a stranger's.
            pip_requirements=[
                line for line in requires("mitoflow") or [] if "extra ==" not in line
            ],
        )
