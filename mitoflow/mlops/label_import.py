"""A lab's labels coming into a workspace, whose pipeline is then set to fine-tune on them."""

import re
import shutil
from pathlib import Path
from typing import Any

from mitoflow.assays.contract import Method, declared
from mitoflow.assays.params import ImportOptions
from mitoflow.datasets.catalogue import CATALOGUE
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import SIMULATED
from mitoflow.mlops.import_records import imported_from, is_as_imported, record_import
from mitoflow.mlops.production import in_production
from mitoflow.mlops.workspace import Workspace
from mitoflow.mlops.workspace_setup import editing
from mitoflow.storage import building, replacing, safe_name
from mitoflow.training.settings import LoopSettings

STARTING_MODELS = "models"


def import_data(
    workspace: Workspace,
    assay: str,
    source: Path,
    name: str | None,
    options: ImportOptions,
) -> list[str]:
    """Copy labels in as a dataset, and set the pipeline to fine-tune on it."""
    Method.named(assay)
    workspace.params(assay)
    if not name:
        stem = source.resolve().stem if source.is_file() else source.resolve().name
        name = re.sub(r"[^\w.-]+", "_", stem).strip("._-") or "imported"
        if name in (*CATALOGUE, SIMULATED):
            name += "-imported"
    if (
        name in (*CATALOGUE, SIMULATED)
        or name != safe_name(name)
        or not re.fullmatch(r"\w[\w .-]*", name)
    ):
        raise MitoflowError(f"a dataset cannot be called {name!r}; choose another --name")
    folder = workspace.data(assay) / name
    again = folder.exists()
    if again and not (imported_from(folder) == source.resolve() and is_as_imported(folder)):
        raise MitoflowError(f"{folder} exists already; delete it, or choose another --name")
    if not (importer := declared(assay).importer):
        raise MitoflowError(f"{assay} imports no labels; copy them to {folder}")
    data = workspace.params(assay).data
    known: dict[str, Any] = {"beside_others": bool(set(data.datasets) - {name, SIMULATED})}
    if column := getattr(data, "class_column", None):
        known["class_column"] = column
    with replacing(folder) as scratch:
        notes = importer.import_labels(source, scratch, options.model_copy(update=known))
        if again:
            shutil.rmtree(folder)
            notes.append(f"This replaces what was imported from there before, as {name}.")
    record_import(folder, source)
    with editing(workspace.root / "params.yaml") as values:
        notes += _train_on(assay, name, values[assay]["data"]["datasets"])
        for method in _methods_taught(workspace, assay, folder, values, notes):
            notes += _fine_tune(workspace, method, values[assay])
    return notes


def _train_on(assay: str, name: str, datasets: list[str]) -> list[str]:
    if SIMULATED in datasets:
        datasets.remove(SIMULATED)
    if name not in datasets:
        datasets.append(name)
    return [f"params.yaml: {assay} now trains on {', '.join(datasets)}."]


def _methods_taught(
    workspace: Workspace, assay: str, folder: Path, values: Any, notes: list[str]
) -> list[Method]:
    """The pipeline's, with any that only these labels can train."""
    methods = [method for method in workspace.methods if method.assay == assay]
    for name, stages in declared(assay).methods.items():
        taught = any(any(folder.glob(pattern)) for pattern in stages.taught_by)
        if taught and Method(assay, name) not in methods:
            methods.append(Method(assay, name))
            values["pipeline"]["methods"][f"{assay}-{name}"] = {"assay": assay, "method": name}
            values[assay].setdefault(name, {"prepare": {}, "tune": {}, "train": {}})
            notes.append(f"params.yaml: the pipeline now trains {assay}-{name} too.")
    return methods


def _fine_tune(workspace: Workspace, method: Method, section: Any) -> list[str]:
    """From the model in use. A starting model that a person chose stays."""
    settings, given = workspace.method_params(method).train, section[method.name]
    if not isinstance(settings, LoopSettings):
        return []
    copies = Path(workspace.sections["pipeline"].data, STARTING_MODELS)
    earlier = given["train"].get("start_from")
    if earlier and earlier != "shipped" and not Path(earlier).is_relative_to(copies):
        return []
    start, origin = "shipped", "the shipped weights"
    version = workspace.has_store and in_production(workspace, method).get(method.registry_name)
    if version and (model := version.model(workspace)).artificial != SIMULATED:
        # A copy among the data stays put when production moves, and DVC shares it.
        start, origin = (copies / f"{version.name}-{model.hash[:12]}").as_posix(), version.title()
        with building(workspace.root / start) as scratch:
            shutil.copytree(model.folder, scratch, dirs_exist_ok=True)
    elif not method.shipped.is_dir():
        return []
    if start == earlier:
        return []
    given["train"]["start_from"], how = start, ""
    if settings.FINE_TUNING and not earlier:
        steps = min(settings.steps, settings.FINE_TUNING.get("steps", settings.steps))
        given["train"].update(settings.FINE_TUNING | {"steps": steps})
        given["tune"]["search"] = "none"
        how = f", for {steps} steps and without a hyperparameter search"
    return [f"params.yaml: {method.name} now starts from {origin}{how}."]
