"""A folder with `params.yaml` and `dvc.yaml`: its parameters, and where its stages keep things."""

import os
import re
import sys
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field

from mitoflow.assays.contract import Method, assay_names, declared
from mitoflow.assays.params import AssayParams, MethodParams
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import SIMULATED
from mitoflow.settings import Settings
from mitoflow.training.settings import FitSettings

PLACEHOLDER = "README.txt"  # keeps a folder of data in being, since DVC does not track an empty one


class Entry(Settings):
    assay: str
    method: str


class Pipeline(Settings):
    data: str = "data"
    assays: list[str]
    methods: dict[str, Entry]


class Compute(Settings):
    workers: int = Field(1, ge=1, le=1024, description="processes that train one network together")
    cores: int | None = Field(None, ge=1, description="per worker; null divides all cores")
    gpu: bool | None = Field(None, description="null uses GPUs where there are any")


@cache  # so that it is said once
def _note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr)


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def find(cls) -> "Workspace | None":
        """The one that the working directory is in."""
        for folder in (Path.cwd(), *Path.cwd().parents):
            pipeline = folder / "dvc.yaml"
            if pipeline.is_file() and b"mitoflow" in pipeline.read_bytes():
                return cls(folder)
        return None

    @classmethod
    def current(cls) -> "Workspace":
        workspace = cls.find()
        if not workspace:
            raise MitoflowError("this is not a workspace; make one with `mitoflow init DIR`")
        return workspace

    @cached_property
    def sections(self) -> dict[str, Any]:
        """All of `params.yaml`, checked."""
        path = self.root / "params.yaml"
        try:
            values = yaml.safe_load(path.read_bytes())
        except (yaml.YAMLError, OSError) as error:
            raise MitoflowError(f"{path} cannot be read: {error}") from None
        if not isinstance(values, dict):
            raise MitoflowError(f"{path} holds no sections")
        kinds: dict[str, type[Settings]] = {"pipeline": Pipeline, "compute": Compute}
        kinds |= {name: declared(name).params for name in assay_names() if name in values}
        if unknown := [name for name in values if name not in kinds]:
            raise MitoflowError(f"params.yaml: {unknown[0]} is not a known section")
        sections = {}
        for name, kind in kinds.items():
            retired: list[str] = []
            sections[name] = kind.parse(values.get(name, {}), f"params.yaml: {name}.", retired)
            for parameter in retired:
                _note(f"{path}: {parameter} of {name} no longer has an effect, and can be deleted")
        return sections

    def params(self, assay: str) -> AssayParams:
        if assay not in self.sections:
            raise MitoflowError(f"params.yaml has no section {assay}")
        return self.sections[assay]

    def method_params(self, method: Method) -> MethodParams[Settings, FitSettings]:
        return self.params(method.assay).method(method.name)

    @property
    def methods(self) -> list[Method]:
        entries = self.sections["pipeline"].methods.values()
        return [Method.named(entry.assay, entry.method) for entry in entries]

    def data(self, assay: str) -> Path:
        return self.root / self.sections["pipeline"].data / assay

    def dataset(self, assay: str, name: str) -> Path:
        return (
            self.artifact(assay, "simulation") if name == SIMULATED else self.data(assay)
        ) / name

    def manifest(self, assay: str, part: str) -> Any:
        """`development` or `test`."""
        from mitoflow.datasets.manifest import read_manifest

        path = self.needed(assay, f"manifest/{part}.json", "validate")
        return self.rooted(assay, read_manifest(path))

    def rooted(self, assay: str, table: Any) -> Any:
        """A manifest, with the `root` of each row's paths, and whether it is the `lab`'s own."""
        from mitoflow.datasets.catalogue import CATALOGUE

        return table.assign(
            root=[self.dataset(assay, name).parent for name in table["dataset"]],
            lab=~table["dataset"].isin([*CATALOGUE, SIMULATED]),
        )

    def batch(self, assay: str) -> Path:
        return self.data("batches") / assay

    def artifact(self, owner: Method | str, name: str) -> Path:
        folder = Path(owner) if isinstance(owner, str) else Path(owner.assay, owner.name)
        return self.root / "artifacts" / folder / name

    def needed(self, owner: Method | str, name: str, stage: str) -> Path:
        """An artifact that an earlier stage must have written."""
        path = self.artifact(owner, name)
        if not path.exists():
            raise MitoflowError(f"{path} is missing; run `mitoflow {stage}` first, or `dvc repro`")
        return path

    @cached_property
    def main(self) -> Path:
        """The workspace that a study, or the scratch copy of `dvc exp run --temp`, belongs to."""
        parts = self.root.parts
        start = Path(*parts[: parts.index(".dvc")]) if ".dvc" in parts else self.root
        return next(
            (folder for folder in (start, *start.parents) if (folder / ".dvc").is_dir()), start
        )

    @property
    def state(self) -> Path:
        """What outlives a stage's outputs: checkpoints, MLflow's artifacts, fetched models."""
        return self.main / ".mitoflow"

    @property
    def database(self) -> Path:
        return self.main / "mlflow.db"

    @property
    def tracking_uri(self) -> str:
        return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{self.database.as_posix()}"

    @property
    def store_name(self) -> str:
        """Without any password, and so fit to print and to record."""
        return re.sub(r"(?<=://)[^/].*@|\?.*", "", self.tracking_uri)

    @property
    def has_own_store(self) -> bool:
        return not os.environ.get("MLFLOW_TRACKING_URI")

    @property
    def has_store(self) -> bool:
        return not self.has_own_store or self.database.is_file()

    @property
    def lost_its_store(self) -> bool:
        """The database was deleted, and the files of its runs are still here."""
        return not self.has_store and (self.state / "mlflow").is_dir()
