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
    metadata = {"counted_with": run["version"]} | run["model"]
    metadata |= {name: model["origin"] for name, model in run["companions"].items()}
    method, workspace = Method.named(run["assay"], metadata["method"]), Workspace.find()
    if "run" in metadata:
        return metadata
    shipped = method.shipped_model()
    if shipped and shipped.hash == metadata["hash"]:
        return metadata | {"study": f"pipelines/{method.assay}, in mitoflow {run['version']}"}
    if workspace and workspace.has_store:
        for version in Registry(workspace).versions(method).values():
            if version.hash == metadata["hash"]:
                place = {"name": version.name, "version": version.number, "run": version.run}
                metadata |= place | {"store": workspace.store_name} | from_tags(version.tags)
    return metadata
