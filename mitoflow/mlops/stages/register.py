"""Registers the trained model as the `candidate`. Only a person moves `production`."""

import warnings
from importlib.metadata import requires

import mlflow
import numpy as np
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema, TensorSpec

from mitoflow.assays.contract import Method, declared
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import Model, open_model
from mitoflow.mlops.production import in_production
from mitoflow.mlops.registry import MODEL_HASH, Registry
from mitoflow.mlops.tracking import Tracker
from mitoflow.mlops.workspace import Workspace
from mitoflow.startup import importing
from mitoflow.storage import read_json, write_json


def register(workspace: Workspace, method: Method) -> str:
    model = open_model(workspace.needed(method, "model", "train"))
    scored = read_json(workspace.needed(method, "evaluation/scored.json", "evaluate"))
    if scored["model"] != model.hash:
        raise MitoflowError(f"{model.folder} has not been scored; run `mitoflow evaluate` first")
    tracker, name = Tracker(workspace, method), method.registry_name
    store, registry, run = tracker.store, Registry(workspace, tracker.store), tracker.training_run()
    same = [version for version in registry.versions(method).values() if version.hash == model.hash]
    if same:
        number = same[-1].number
    else:
        trained = store.get_run(run).info.end_time
        with tracker.watching(), store.answering():
            logged = _log_model(workspace, method, model, tracker.reopen(run))
        store.set_terminated(run, "FINISHED", trained)  # its duration stays the training's
        registry.create(name)
        tags = read_json(workspace.artifact(method, "training.json"))["tags"] | {
            MODEL_HASH: model.hash,
            "validation_score": f"{model.description['validation']['score']:.4f}",
        }
        number = store.create_model_version(
            name, logged.model_uri, run, tags, model_id=logged.model_id
        ).version
    _show_scores(registry, method, str(number), scored["headline"])
    store.set_registered_model_alias(name, "candidate", number)
    in_production(workspace, method)  # remembered, so that `count` need not import MLflow
    write_json(
        workspace.artifact(method, "registered.json"),
        {"name": name, "version": int(number)},
    )
    return f"{name} version {number} is the candidate{' (unchanged)' if same else ''}."


def _show_scores(registry: Registry, method: Method, number: str, headline: str) -> None:
    """The list of versions cuts tags short, and shows descriptions."""
    name, store = method.registry_name, registry.store
    stored = store.get_model_version(name, number)
    # A description that a person wrote stays.
    if stored.description in (None, "", stored.tags.get("test_score")):
        store.update_model_version(name, number, headline)
    store.set_model_version_tag(name, number, "test_score", headline)
    registry.link_logged_models(method)


def _log_model(
    workspace: Workspace, method: Method, model: Model, run: str
) -> mlflow.models.model.ModelInfo:
    columns = declared(method.assay).prediction.Predictor.served_columns
    signature = ModelSignature(
        # The one tensor type that MLflow lets through at any size and bit depth.
        Schema([TensorSpec(np.dtype(object), (-1,))]),
        Schema([ColSpec(kind, name) for name, kind in columns.items()]),
    )
    mlflow.set_tracking_uri(workspace.tracking_uri)
    # An input example would put a picture of the lab's cells into every version.
    warnings.filterwarnings("ignore", ".*input example was not provided")
    # MLflow would import IPython, to learn that this is no notebook.
    with importing(without="IPython"), mlflow.start_run(run_id=run):
        return mlflow.pyfunc.log_model(
            name=method.registry_name,
            loader_module="mitoflow.mlops.pyfunc",
            data_path=str(model.folder),
            signature=signature,
            pip_requirements=_requirements(),
        )


def _requirements() -> list[str]:
    """To predict. Not mitoflow itself: a package of that name on an index may be a stranger's."""
    lines = (line.partition(";") for line in requires("mitoflow") or [])
    return [package for package, _, marker in lines if not marker]
