"""A trained model on disk: a folder with `model.json`, which lists its files and their hashes."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from mitoflow.errors import MitoflowError
from mitoflow.storage import check_format, file_hash, read_json, value_hash, write_json

MODEL_FORMAT = 1
DESCRIPTION = "model.json"
GRAPH = "graph.onnx"
SIMULATED, COMPOSED = "simulated", "composed"  # data that no microscope recorded as they are
NEEDED = {"format", "assay", "method", "data", "files"}
WEIGHTS = "weights.safetensors"
Loaded = TypeVar("Loaded")


@dataclass(frozen=True, eq=False)
class Model:
    folder: Path
    description: dict[str, Any]
    origin: str  # how a person would name it, as in "micronuclei version 3 (production)"
    lineage: dict[str, str] = field(default_factory=dict)  # its version, run, commit and data
    companions: Mapping[str, "Model"] = field(default_factory=dict)  # run beside it, by method
    _loaded: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def kept(self, load: Callable[..., Loaded], *arguments: Hashable) -> Loaded:
        """`load(*arguments)`, called only once for as long as this model is held."""
        if (load, arguments) not in self._loaded:
            self._loaded[load, arguments] = load(*arguments)
        return self._loaded[load, arguments]

    @property
    def method(self) -> str:
        return self.description["method"]

    @property
    def hash(self) -> str:
        return value_hash(self.description)

    @property
    def artificial(self) -> str:
        """`simulated` or `composed` if it was trained on any such data."""
        if SIMULATED in self.description["data"]["datasets"]:
            return SIMULATED
        return COMPOSED if self.description.get(COMPOSED) else ""

    def identity(self) -> dict[str, str]:
        marks = {"artificial": self.artificial} if self.artificial else {}
        return (
            {"origin": self.origin, "method": self.method, "hash": self.hash} | marks | self.lineage
        )


def seal(folder: Path, description: dict[str, Any]) -> None:
    """Describe the files now in `folder`, which makes it a model."""
    files = {path.name: file_hash(path) for path in sorted(folder.iterdir())}
    write_json(folder / DESCRIPTION, {"format": MODEL_FORMAT, **description, "files": files})


def open_model(
    folder: Path, origin: str | None = None, lineage: dict[str, str] | None = None
) -> Model:
    if not (folder / DESCRIPTION).is_file():
        raise MitoflowError(f"{folder} is not a model: it has no {DESCRIPTION}")
    description = read_json(folder / DESCRIPTION)
    keys = description.keys() if isinstance(description, dict) else set()
    if "format" in keys:  # first, since a newer one may hold other things
        check_format(description, MODEL_FORMAT, folder / DESCRIPTION)
    if not keys >= NEEDED:
        raise MitoflowError(f"{folder / DESCRIPTION} is damaged: it does not describe a model")
    for name, expected in description["files"].items():
        if not (folder / name).is_file() or file_hash(folder / name) != expected:
            raise MitoflowError(f"{folder / name} is missing or damaged")
    return Model(folder, description, origin or str(folder), lineage or {})
