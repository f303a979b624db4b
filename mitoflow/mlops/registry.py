"""Registered models: their versions, and the aliases `candidate` and `production`."""

import json
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from mitoflow.assays.contract import Method
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import DESCRIPTION, Model, open_model
from mitoflow.mlops.lineage import from_tags
from mitoflow.mlops.store import Store, StoreError
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import building, safe_name

MODEL_HASH = "model_hash"
REPLACED = "mitoflow.replaced"  # on a registered model: the versions that were in production
PROMOTED = "mitoflow.promoted"  # and the one that mitoflow last put there
VERSIONS = "mlflow.modelVersions"
ABANDONED = 20  # seconds; a lock is held for a few calls


@dataclass(frozen=True)
class Version:
    name: str
    number: str
    run: str
    source: str
    tags: dict[str, str]

    @property
    def hash(self) -> str:
        """A version that a person registered in the UI has none, and goes by its source."""
        return self.tags.get(MODEL_HASH, self.source)

    @property
    def logged_model(self) -> str:
        """The id of the logged model that it was made from, if any."""
        found = re.search(r"\bm-[0-9a-f]{32}\b", self.source)
        return found[0] if found else ""

    def model(self, workspace: Workspace, alias: str = "") -> Model:
        """From the workspace's copy, which is fetched on first use."""
        folder, title = workspace.state / "models" / safe_name(self.hash), self.title(alias)
        with FileLock(folder.parent / ".lock"):
            if not folder.is_dir():
                self._download(workspace, folder)
        lineage = {"name": self.name, "version": self.number, "run": self.run}
        lineage |= {"store": workspace.store_name} | from_tags(self.tags)
        try:
            return self._checked(open_model(folder / "data/model", title, lineage))
        except MitoflowError as error:
            raise MitoflowError(f"{error}; delete {folder} to fetch it again") from None

    def title(self, alias: str = "") -> str:
        return f"{self.name} version {self.number}" + (f" ({alias})" if alias else "")

    def _download(self, workspace: Workspace, folder: Path) -> None:
        store, uri = Store(workspace), f"models:/{self.name}/{self.number}"
        from mlflow.artifacts import download_artifacts  # after the store has set it up

        with building(folder) as scratch:
            with store.answering():
                download_artifacts(
                    uri, dst_path=str(scratch), tracking_uri=store.uri, registry_uri=store.uri
                )
            try:
                self._checked(open_model(scratch / "data/model"))
            except MitoflowError as error:
                raise MitoflowError(str(error).replace(str(scratch), uri)) from None

    def _checked(self, model: Model) -> Model:
        if self.tags.get(MODEL_HASH, model.hash) != model.hash:
            raise MitoflowError(f"{model.folder / DESCRIPTION} is damaged")
        return model


class Registry:
    def __init__(self, workspace: Workspace, store: Store | None = None) -> None:
        self.store = store or Store(workspace)

    def registered(self, name: str) -> Any:
        try:
            return self.store.get_registered_model(name)
        except StoreError as error:
            if error.code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None

    def create(self, name: str) -> bool:
        """False if it exists. The store lets only one of two callers create it."""
        try:
            self.store.create_registered_model(name)
        except StoreError as error:
            if error.code != "RESOURCE_ALREADY_EXISTS":
                raise
            return False
        return True

    def aliases(self, method: Method) -> dict[str, str]:
        registered = self.registered(method.registry_name)
        return {alias: str(n) for alias, n in registered.aliases.items()} if registered else {}

    def versions(self, method: Method) -> dict[str, Version]:
        found = self.store.search_model_versions(f"name = '{method.registry_name}'")
        return {
            str(version.version): Version(
                version.name, str(version.version), version.run_id, version.source, version.tags
            )
            for version in sorted(found, key=lambda version: int(version.version))
        }

    def version(self, method: Method, reference: str) -> Version | None:
        """By alias or number."""
        number = reference if reference.isdecimal() else self.aliases(method).get(reference)
        return self.versions(method).get(number) if number else None

    def link_logged_models(self, method: Method) -> None:
        """The UI looks for a logged model's versions in a tag, which the client does not set."""
        versions = defaultdict(list)
        for version in self.versions(method).values():
            if version.logged_model:
                versions[version.logged_model].append(
                    {"name": version.name, "version": version.number}
                )
        for logged, named in versions.items():
            try:
                if VERSIONS not in self.store.get_logged_model(logged).tags:
                    self.store.set_logged_model_tags(logged, {VERSIONS: json.dumps(named)})
            except StoreError as error:
                if error.code != "RESOURCE_DOES_NOT_EXIST":  # a person has deleted it
                    raise

    def promote(self, method: Method, number: str, instead_of: str | None) -> None:
        """Only if production is still the version that this one was compared with."""
        with self._locked(method):
            current = self.aliases(method).get("production")
            if current != instead_of:
                raise MitoflowError(
                    f"production of {method.registry_name} changed meanwhile, to version "
                    f"{current}; run promote again to compare with that"
                )
            history = self._history(method)
            self._set_production(method, number, [*history, current] if current else history)

    def rollback(self, method: Method) -> str | None:
        """The version that is in production again; None for the shipped weights."""
        name = method.registry_name
        with self._locked(method):
            current, versions = self.aliases(method).get("production"), self.versions(method)
            history = self._history(method)
            while history:
                if (number := history.pop()) != current and number in versions:
                    self._set_production(method, number, history)
                    return number
            if current and method.shipped.is_dir():
                self._set_production(method, None, [])
                return None
        raise MitoflowError(f"no earlier version of {name} has been in production")

    def _history(self, method: Method) -> list[Any]:
        """What was in production before now, with any version that a person has since replaced."""
        if not (registered := self.registered(method.registry_name)):
            return []
        last, current = registered.tags.get(PROMOTED, ""), registered.aliases.get("production")
        replaced_by_hand = [last] if last not in ("", str(current)) else []
        return json.loads(registered.tags.get(REPLACED, "[]")) + replaced_by_hand

    def _set_production(self, method: Method, number: str | None, history: list[Any]) -> None:
        name = method.registry_name
        self.store.set_registered_model_tag(name, REPLACED, json.dumps(history))
        if number:
            self.store.set_registered_model_alias(name, "production", number)
        else:
            self.store.delete_registered_model_alias(name, "production")
        self.store.set_registered_model_tag(name, PROMOTED, number or "")

    @contextmanager
    def _locked(self, method: Method) -> Iterator[None]:
        """An empty registered model is a lock that holds across machines."""
        name, seen = f"{method.registry_name}.lock", dict[int, float]()
        while not self.create(name):
            if held := self.registered(name):
                since = seen.setdefault(held.creation_timestamp, time.monotonic())
                if time.monotonic() - since > ABANDONED:
                    self.store.delete_registered_model(name)
            time.sleep(0.3)
        try:
            yield
        finally:
            self.store.delete_registered_model(name)
