"""Runs in MLflow. Every call names its run, so an inherited MLFLOW_RUN_ID changes nothing."""

import re
import subprocess
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import yaml
from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from mitoflow import __version__
from mitoflow.assays.contract import Method
from mitoflow.errors import MitoflowError
from mitoflow.learning.models import SIMULATED
from mitoflow.mlops.workspace import Workspace

IDENTITY = "mitoflow.store"


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        nested = isinstance(value, Mapping)
        flat |= flattened(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def open_client(workspace: Workspace) -> Any:
    uri = workspace.tracking_uri
    try:
        client = MlflowClient(uri, uri)
        client.search_experiments(max_results=1)
    except Exception as error:  # each store has its own types
        place = uri.rpartition("@")[2]  # without any password
        raise MitoflowError(f"MLflow at {place} does not answer ({type(error).__name__})") from None
    return client


class Tracker:
    """The runs of one assay."""

    def __init__(self, workspace: Workspace, method: Method) -> None:
        self.workspace, self.method = workspace, method
        self.client = open_client(workspace)
        experiment = self.client.get_experiment_by_name(method.assay)
        if not experiment:
            served = workspace.tracking_uri.startswith("http")
            location = None if served else (workspace.state / "mlflow" / method.assay).as_uri()
            tags = {IDENTITY: uuid.uuid4().hex, "mlflow.experimentKind": "custom_model_development"}
            experiment = self.client.get_experiment(
                self.client.create_experiment(method.assay, location, tags)
            )
        if experiment.lifecycle_stage == "deleted":
            self.client.restore_experiment(experiment.experiment_id)
        self.experiment = experiment.experiment_id
        self.identity = experiment.tags.get(IDENTITY, str(experiment.creation_time))

    def start(self, name: str, params: Mapping[str, Any], tags: Mapping[str, str]) -> str:
        tags = {"method": self.method.name, "mitoflow.version": __version__, **tags}
        run = self.client.create_run(self.experiment, tags=tags, run_name=name).info.run_id
        self.client.log_batch(run, params=[Param(k, str(v)) for k, v in flattened(params).items()])
        return run

    @contextmanager
    def running(
        self, name: str, params: Mapping[str, Any], tags: Mapping[str, str]
    ) -> Iterator[str]:
        run, status = self.start(name, params, tags), "FAILED"
        try:
            yield run
            status = "FINISHED"
        except KeyboardInterrupt:
            status = "KILLED"
            raise
        finally:
            self.client.set_terminated(run, status)

    def log(self, run: str, metrics: Mapping[str, Any], step: int = 0) -> None:
        now = int(time.time() * 1000)
        entries = [
            # MLflow allows only some characters in a name.
            Metric(re.sub(r"[^\w .-]|\.(?=\.)", "_", name), float(value), now, step)
            for name, value in flattened(metrics).items()
        ]
        self.client.log_batch(run, metrics=entries)

    def training_run(self, record: Mapping[str, Any]) -> str:
        """The run that trained a model; made again from its record if this store lacks it."""
        query = f"tags.`mitoflow.model` = '{record['model_hash']}'"
        if found := self.client.search_runs([self.experiment], query, max_results=1):
            return found[0].info.run_id
        tags = record["tags"] | {"mitoflow.model": record["model_hash"]}
        with self.running(f"{self.method.name} train", record["params"], tags) as run:
            for report in record["history"]:
                self.log(run, report["metrics"], report["step"])
        return run


def data_tags(datasets: Sequence[str]) -> dict[str, str]:
    return {"datasets": ", ".join(datasets), SIMULATED: str(SIMULATED in datasets).lower()}


def lineage(workspace: Workspace) -> dict[str, str]:
    """Tags that lead back to the code and the data."""
    tags = {}
    head = subprocess.run(
        ["git", "rev-parse", "HEAD"], cwd=workspace.root, capture_output=True, text=True
    )
    if head.returncode == 0:
        tags["mlflow.source.git.commit"] = head.stdout.strip()
    # Within `dvc repro`, DVC has brought this file up to date before any stage runs.
    pointer = workspace.root / f"{workspace.sections['pipeline'].data}.dvc"
    if pointer.is_file():
        tags["dvc.data.md5"] = yaml.safe_load(pointer.read_bytes())["outs"][0].get("md5", "")
    return tags
