"""What every study ends in."""

import shutil
from pathlib import Path
from typing import Any

from mitoflow.assays.contract import Method
from mitoflow.inference.models import open_model
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import read_json, write_json


def method_results(study: Path) -> dict[str, Any]:
    """Each method's test scores, by its name. The default's model is copied to `model/`."""
    workspace = Workspace(study)
    default = Method.named(workspace.methods[0].assay)
    shutil.copytree(workspace.artifact(default, "model"), study / "model", dirs_exist_ok=True)
    return {
        method.name: {"model": open_model(workspace.artifact(method, "model")).hash}
        | read_json(workspace.artifact(method, "metrics.json"))
        for method in workspace.methods
    }


def write_results(study: Path, results: dict[str, Any]) -> None:
    write_json(study / "results.json", _rounded(results))


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(one) for key, one in value.items()}
    if isinstance(value, list):
        return [_rounded(one) for one in value]
    if isinstance(value, float):
        return None if value != value else round(value, 4)
    return value
