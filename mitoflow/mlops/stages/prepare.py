"""Derives the patches that a method trains and validates on."""

from mitoflow.assays.contract import Method
from mitoflow.datasets.manifest import fingerprints
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import building, write_json


def prepare(workspace: Workspace, method: Method) -> str:
    settings = workspace.method_params(method).prepare
    manifest = workspace.manifest(method.assay, "development")
    items = {digest for row in manifest.to_dict("records") for digest in fingerprints(row)}
    with building(out := workspace.artifact(method, "patches")) as scratch:
        method.stages.preparer.prepare(manifest, settings, scratch)
        seen = {"datasets": sorted(set(manifest["dataset"])), "items": sorted(items)}
        write_json(scratch / "data.json", seen)
    return f"Patches of {len(manifest)} items: {out}"
