"""A model of each assay to time: the shipped one, or else one that is trained in a few seconds."""

from pathlib import Path
from typing import Any

from mitoflow.assays.contract import Method
from tests.stages import trained, workspace_with

# The section of `params.yaml`, and changes to the training. The models have their usual size.
RECIPES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "cell_cycle": (
        {"data": {"datasets": ["simulated"], "marker": "CENP-F"}, "simulation": {"fields": 10}},
        {"steps": 60, "reports": 1},
    ),
    "morphology": ({"simulation": {"images": 12}}, {"repeats": 1, "trees": 100}),
}


def model_folder(assay: str, work: Path) -> Path:
    if (shipped := Method.named(assay).shipped).is_dir():
        return shipped
    section, training = RECIPES[assay]
    (root := work / f"{assay} workspace").mkdir()
    model, _ = trained(workspace_with(root, assay, **section), assay, **training)
    return model.folder
