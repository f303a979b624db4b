"""Registered models: their versions, and the aliases `candidate` and `production`."""

import json
from pathlib import Path
from typing import Any

from mlflow.artifacts import download_artifacts

from mitoflow.assays.contract import Method
from mitoflow.errors import MitoflowError
from mitoflow.learning.models import Model, open_model
from mitoflow.mlops.tracking import open_client
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import replacing, safe_name

MODEL_HASH = "model_hash"
REPLACED = "mitoflow.replaced"  # on a registered model: the versions that were in production


class Registry:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.client = open_client(workspace)

    def registered(self, method: Method) -> Any:
        found = self.client.search_registered_models(f"name = '{method.registry_name}'")
        return self.client.get_registered_model(method.registry_name) if found else None

    def aliases(self, method: Method) -> dict[str, str]:
        registered = self.registered(method)
        return (
            {alias: str(number) for alias, number in registered.aliases.items()}
            if registered
            else {}
        )

    def versions(self, method: Method) -> dict[str, Any]:
        found = self.client.search_model_versions(f"name = '{method.registry_name}'")
        return {str(one.version): one for one in sorted(found, key=lambda one: int(one.version))}

    def version(self, method: Method, reference: str) -> Any:
        """By alias or number; None if there is none."""
        return self.versions(method).get(self.aliases(method).get(reference, reference))

    def model(self, method: Method, reference: str) -> Model | None:
        version = self.version(method, reference)
        if not version:
            return None
        name = method.registry_name
        folder = (
            self.workspace.state
            / "models"
            / safe_name(version.tags.get(MODEL_HASH, version.source))
        )
        if not folder.is_dir():
            with replacing(folder) as scratch:
                uri, store = f"models:/{name}/{version.version}", self.workspace.tracking_uri
                download_artifacts(
                    uri, dst_path=str(scratch), tracking_uri=store, registry_uri=store
                )
        alias = "" if reference.isdecimal() else f" ({reference})"
        return open_model(Path(folder, "data", "model"), f"{name} version {version.version}{alias}")

    def promote(self, method: Method, reference: str) -> str:
        version = self.version(method, reference)
        if not version:
            raise MitoflowError(
                f"{method.registry_name} has no version {reference!r}; see `mitoflow models`"
            )
        number, current = str(version.version), self.aliases(method).get("production")
        replaced = self._replaced(method) + ([current] if current and current != number else [])
        self._set_production(method, number, replaced)
        return number

    def rollback(self, method: Method) -> str:
        current, versions = self.aliases(method).get("production"), self.versions(method)
        replaced = self._replaced(method)
        while replaced:
            if (number := replaced.pop()) != current and number in versions:
                self._set_production(method, number, replaced)
                return number
        raise MitoflowError(f"no earlier version of {method.registry_name} has been in production")

    def _replaced(self, method: Method) -> list[str]:
        registered = self.registered(method)
        return json.loads(registered.tags.get(REPLACED, "[]")) if registered else []

    def _set_production(self, method: Method, number: str, replaced: list[str]) -> None:
        self.client.set_registered_model_alias(method.registry_name, "production", number)
        self.client.set_registered_model_tag(method.registry_name, REPLACED, json.dumps(replaced))
