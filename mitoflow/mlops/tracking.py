"""Runs in MLflow. Every call names its run, so an inherited MLFLOW_RUN_ID changes nothing."""

import json
import os
import re
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from getpass import getuser
from pathlib import Path
from typing import Any

from mitoflow import __version__
from mitoflow.assays.contract import Method
from mitoflow.mlops.lineage import DATA
from mitoflow.mlops.store import Store, StoreError
from mitoflow.mlops.watchdog import OWNER, sweep, watched
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import read_json, value_hash

IDENTITY = "mitoflow.store"
TRAINED = "mitoflow.model"
SCORED = "mitoflow.scored"


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        nested = isinstance(value, Mapping)
        flat |= flattened(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


class Tracker:
    """The runs of one assay."""

    def __init__(self, workspace: Workspace, method: Method, store: Store | None = None) -> None:
        self.workspace, self.method = workspace, method
        self.store = store or Store(workspace, create=True)
        self.owner: dict[str, str] = {}
        sweep(workspace)
        experiment = self.store.get_experiment_by_name(method.assay) or self._new_experiment()
        if experiment.lifecycle_stage == "deleted":
            self.store.restore_experiment(experiment.experiment_id)
        self.experiment = experiment.experiment_id
        self.identity = experiment.tags.get(IDENTITY, str(experiment.creation_time))

    def _new_experiment(self) -> Any:
        name, served = self.method.assay, self.workspace.tracking_uri.startswith("http")
        location = None if served else (self.workspace.state / "mlflow" / name).as_uri()
        tags = {IDENTITY: uuid.uuid4().hex, "mlflow.experimentKind": "custom_model_development"}
        try:
            self.store.create_experiment(name, location, tags)
        except StoreError as error:
            if error.code != "RESOURCE_ALREADY_EXISTS":  # a colleague was quicker
                raise
        return self.store.get_experiment_by_name(name)

    def start(self, name: str, params: Mapping[str, Any], tags: Mapping[str, str]) -> str:
        from mlflow.entities import Param

        source = {"mlflow.source.type": "LOCAL", "mlflow.source.name": self.workspace.main.name}
        common = {"method": self.method.name, "mitoflow.version": __version__} | source
        with suppress(KeyError, OSError):  # a container's user may have no name
            common["mlflow.user"] = getuser()
        tags = {**common, **tags, **self.owner}
        run = self.store.create_run(self.experiment, tags=tags, run_name=name).info.run_id
        self.store.log_batch(run, params=[Param(k, str(v)) for k, v in flattened(params).items()])
        self._log_datasets(run, tags)
        return run

    def _log_datasets(self, run: str, tags: Mapping[str, str]) -> None:
        """The workspace's own; `tags` also names those that a starting model was trained on."""
        from mlflow.entities import Dataset, DatasetInput, InputTag

        assay, digest = self.method.assay, tags.get(DATA, "")[:8] or "untracked"
        named = tags.get("datasets", "").split(", ")
        inputs = []
        for name in (name for name in self.workspace.params(assay).data.datasets if name in named):
            folder = Path(os.path.relpath(self.workspace.dataset(assay, name), self.workspace.root))
            dataset = Dataset(name, digest, "local", json.dumps({"uri": folder.as_posix()}))
            inputs.append(DatasetInput(dataset, [InputTag("mlflow.data.context", "DVC")]))
        if inputs:
            self.store.log_inputs(run, inputs)

    def numbered(self, name: str, tag: str) -> str:
        """The name for a new run among this method's that have the tag; the first has no number."""
        from mlflow.entities import ViewType

        query = f"tags.method = '{self.method.name}' and tags.`{tag}` != ''"
        earlier = self.store.search_runs([self.experiment], query, ViewType.ALL)
        return f"{name} {len(earlier) + 1}" if earlier else name

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Runs started or reopened inside are ended, however this process ends."""
        with watched(self.workspace, self.store) as name:
            self.owner = {OWNER: name}
            yield

    @contextmanager
    def running(
        self, name: str, params: Mapping[str, Any], tags: Mapping[str, str]
    ) -> Iterator[str]:
        with self.watching():
            yield self.start(name, params, tags)

    def reopen(self, run: str) -> str:
        self.store.set_tag(run, OWNER, self.owner[OWNER])
        self.store.update_run(run, "RUNNING")
        return run

    def tagged(self, tag: str, value: str) -> Any:
        """The newest run with this tag, or None."""
        found = self.store.search_runs(
            [self.experiment], f"tags.`{tag}` = '{value}'", max_results=1
        )
        return found[0] if found else None

    def log(self, run: str, metrics: Mapping[str, Any], step: int = 0) -> None:
        from mlflow.entities import Metric

        now = int(time.time() * 1000)
        entries = [
            # MLflow allows only some characters in a name.
            Metric(re.sub(r"[^\w .-]|\.(?=\.)", "_", name), float(value), now, step)
            for name, value in flattened(metrics).items()
        ]
        self.store.log_batch(run, metrics=entries)

    def conclude_training(self, run: str, record: Mapping[str, Any]) -> None:
        self.log(run, {"validation": record.get("validation", {})})
        for name, text in record.get("recipe", {}).items():
            self.store.log_text(run, text, f"recipe/{name}")
        self.store.set_tag(run, TRAINED, record["model_hash"])

    def training_run(self) -> str:
        """The run of the trained model, with its test scores. What this store lacks is added."""
        artifact, method = self.workspace.artifact, self.method
        record = read_json(self.workspace.needed(method, "training.json", "train"))
        if found := self.tagged(TRAINED, record["model_hash"]):
            run = found.info.run_id
        else:
            with self.running(f"{method.name} train", record["params"], record["tags"]) as run:
                for report in record["history"]:
                    self.log(run, report["metrics"], report["step"])
                self.conclude_training(run, record)
        metrics = read_json(self.workspace.needed(method, "metrics.json", "evaluate"))
        if not found or found.data.tags.get(SCORED) != value_hash(metrics):
            self.log(run, {"test": metrics})
            self.store.log_artifacts(run, str(artifact(method, "evaluation")), "evaluation")
            self.store.set_tag(run, SCORED, value_hash(metrics))
        return run
