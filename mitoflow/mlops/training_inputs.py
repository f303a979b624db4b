"""What both the search and the final fit start from, in a form that reaches any worker."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mitoflow.assays.contract import Method
from mitoflow.assays.lazy import LazyModule
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import Model, open_model
from mitoflow.mlops.cluster import Session
from mitoflow.mlops.environment import set_defaults
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import read_files, write_files
from mitoflow.training.settings import FitSettings


def starting_model(
    workspace: Workspace, method: Method, settings: FitSettings | None = None
) -> Model | None:
    reference = getattr(settings or workspace.method_params(method).train, "start_from", None)
    if not reference:
        return None
    model = open_model(method.shipped if reference == "shipped" else workspace.root / reference)
    if (model.description["assay"], model.method) != (method.assay, method.name):
        raise MitoflowError(
            f"train.start_from: {reference} is not a model of {method.registry_name}"
        )
    return model


def module_names(*parts: object) -> list[str]:
    """Of those of a method's stages that it has."""
    return [part.module_name for part in parts if isinstance(part, LazyModule)]


@dataclass(frozen=True)
class SharedFolder:
    """A folder. For a cluster, its files travel through Ray's object store."""

    path: Path
    files: Any = None

    @classmethod
    def of(cls, path: Path, session: Session) -> "SharedFolder":
        import ray

        return cls(path, None if session.embedded else ray.put(read_files(path)))

    @contextmanager
    def opened(self) -> Iterator[Path]:
        import ray

        if self.files is None:
            yield self.path
            return
        with tempfile.TemporaryDirectory() as scratch:
            write_files(Path(scratch), ray.get(self.files))
            yield Path(scratch)


@dataclass(frozen=True)
class Inputs:
    method: Method
    patches: SharedFolder
    start: SharedFolder | None

    @classmethod
    def of(cls, method: Method, patches: Path, start: Model | None, session: Session) -> "Inputs":
        weights = SharedFolder.of(start.folder, session) if start else None
        return cls(method, SharedFolder.of(patches, session), weights)

    @contextmanager
    def opened(self) -> Iterator[tuple[Method, Path, Model | None]]:
        set_defaults()  # a cluster's workers do not inherit them
        with ExitStack() as held:
            start = open_model(held.enter_context(self.start.opened())) if self.start else None
            yield self.method, held.enter_context(self.patches.opened()), start
