"""Derives the patches that a method trains and validates on."""

from mitoflow.assays.contract import Method, Preparer
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import fresh_folder, write_json


def prepare(workspace: Workspace, method: Method) -> str:
    settings = workspace.method_params(method).prepare
    manifest = workspace.manifest(method.assay, "development")
    out = fresh_folder(workspace.artifact(method, "patches"))
    preparer: Preparer = method.module("prepare")
    preparer.prepare(manifest, settings, out)
    seen = {
        "datasets": sorted(set(manifest["dataset"])),
        "items": sorted(manifest["content_hash"].str[:16]),
    }
    write_json(out / "data.json", seen)
    return f"Patches of {len(manifest)} items: {out}"
