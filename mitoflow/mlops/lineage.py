"""What leads from a model back to its code, its parameters and its data."""

import subprocess
from collections.abc import Mapping, Sequence

import yaml

from mitoflow import __version__
from mitoflow.inference.models import SIMULATED
from mitoflow.mlops.workspace import Workspace

COMMIT, DATA = "mlflow.source.git.commit", "dvc.data.md5"
NAMES = {"commit": COMMIT, "data": DATA, "trained_with": "mitoflow.version"}


def lineage_tags(workspace: Workspace, datasets: Sequence[str]) -> dict[str, str]:
    tags = {"datasets": ", ".join(datasets), SIMULATED: str(SIMULATED in datasets).lower()}
    tags[NAMES["trained_with"]] = __version__
    head = subprocess.run(
        ["git", "rev-parse", "HEAD"], cwd=workspace.root, capture_output=True, text=True
    )
    if head.returncode == 0:
        tags[COMMIT] = head.stdout.strip()
    # Within `dvc repro`, DVC has brought this file up to date before any stage runs.
    if pointer := recipe(workspace).get(_pointer(workspace)):
        tags[DATA] = yaml.safe_load(pointer)["outs"][0].get("md5", "")
    return tags


def recipe(workspace: Workspace) -> dict[str, str]:
    """The files that define a training, as they are now; they may never be committed so."""
    paths = (workspace.root / name for name in ("params.yaml", "dvc.yaml", _pointer(workspace)))
    return {path.name: path.read_text("utf-8") for path in paths if path.is_file()}


def from_tags(tags: Mapping[str, str]) -> dict[str, str]:
    """Under the names that `run.json` gives them."""
    return {name: tags[tag] for name, tag in NAMES.items() if tag in tags}


def _pointer(workspace: Workspace) -> str:
    return f"{workspace.sections['pipeline'].data}.dvc"
