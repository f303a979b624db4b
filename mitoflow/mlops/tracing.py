"""From a results folder back to the model that made it."""

from pathlib import Path

from mitoflow.assays.contract import Method
from mitoflow.mlops.lineage import from_tags
from mitoflow.mlops.registry import Registry
from mitoflow.mlops.workspace import Workspace
from mitoflow.results.folder import read_run


def trace(folder: Path) -> dict[str, str]:
    """What `run.json` records. A model that was given as a folder is looked up by its hash."""
    run = read_run(folder)
    facts = {"counted_with": run["version"]} | run["model"]
    facts |= {name: model["origin"] for name, model in run["companions"].items()}
    method, workspace = Method.named(run["assay"], facts["method"]), Workspace.find()
    if "run" in facts:
        return facts
    shipped = method.shipped_model()
    if shipped and shipped.hash == facts["hash"]:
        return facts | {"study": f"pipelines/{method.assay}, in mitoflow {run['version']}"}
    if workspace and workspace.has_store:
        for one in Registry(workspace).versions(method).values():
            if one.hash == facts["hash"]:
                place = {"name": one.name, "version": one.number, "run": one.run}
                facts |= place | {"store": workspace.store_name} | from_tags(one.tags)
    return facts
