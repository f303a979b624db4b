"""Writes down what DVC cannot see: code, defaults, the MLflow store, and what is in production."""

from typing import Any

from mitoflow.assays.contract import Method, declared
from mitoflow.inference.models import SIMULATED
from mitoflow.mlops.fingerprints import stage_code
from mitoflow.mlops.production import in_production, remembered
from mitoflow.mlops.references import find_model
from mitoflow.mlops.registry import Version
from mitoflow.mlops.store import Store
from mitoflow.mlops.tracking import Tracker
from mitoflow.mlops.training_inputs import starting_model
from mitoflow.mlops.watchdog import sweep
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import write_json


def resolve(workspace: Workspace) -> None:
    folder = workspace.root / "artifacts" / "resolved"
    methods = workspace.methods
    for assay in workspace.sections["pipeline"].assays:
        params = workspace.params(assay)
        data, drawn = params.data.model_dump(), {}
        if SIMULATED in params.data.datasets:
            drawn = {"code": stage_code("simulate", assay), **params.simulation.model_dump()}
        write_json(folder / assay / "simulate.json", drawn)
        write_json(
            folder / assay / "validate.json", {"code": stage_code("validate", assay), "data": data}
        )

    def identities() -> list[str]:
        store = Store(workspace, create=True)
        return [Tracker(workspace, method, store).identity for method in methods]

    sweep(workspace)
    stores = remembered(
        workspace, ["identities", *(method.assay for method in methods)], identities
    )
    production = in_production(workspace)
    for method, store in zip(methods, stores, strict=True):
        version = production.get(method.registry_name)
        for stage, metadata in _metadata(workspace, method, store, version).items():
            path = folder / method.assay / method.name / f"{stage}.json"
            write_json(path, {"code": stage_code(stage, method)} | metadata)


def _metadata(
    workspace: Workspace, method: Method, store: str, production: Version | None
) -> dict[str, dict[str, Any]]:
    params, chosen = workspace.params(method.assay), workspace.method_params(method)
    start = starting_model(workspace, method)
    train = chosen.train.model_dump() | {"start_from": start and start.hash}
    trial = {
        name: value
        for name, value in (train | chosen.tune.override).items()
        if name not in chosen.tune.space
    }
    searched = (
        {"trial": trial, "tune": chosen.tune.model_dump()} if chosen.tune.search != "none" else {}
    )
    scoring = params.scoring.model_dump()
    return {
        "prepare": {"prepare": chosen.prepare.model_dump()},
        "tune": searched,
        "train": {"train": train},
        "evaluate": {"scoring": scoring},
        "register": {"store": store},
        "batch": {
            "scoring": scoring,
            "production": production and production.hash,
            "companions": {
                name: find_model(method.assay, name, None).hash
                for name in declared(method.assay).companions
            },
        },
    }
