"""Runs the production model on the workspace's batch; until there is one, the newest."""

import os

from mitoflow.assays.contract import Method, declared
from mitoflow.inference.models import open_model
from mitoflow.mlops.lineage import from_tags
from mitoflow.mlops.prediction import requested
from mitoflow.mlops.production import in_production
from mitoflow.mlops.references import with_companions
from mitoflow.mlops.workspace import PLACEHOLDER, Workspace
from mitoflow.results.engine import run_into
from mitoflow.storage import read_json, write_json


def batch(workspace: Workspace, method: Method) -> str:
    if version := in_production(workspace, method).get(method.registry_name):
        model = version.model(workspace, "production")
    else:
        folder = workspace.needed(method, "model", "train")
        lineage = from_tags(read_json(workspace.artifact(method, "training.json"))["tags"])
        model = open_model(folder, f"{method.registry_name} as just trained", lineage)
    params, root = workspace.params(method.assay), workspace.batch(method.assay)
    out, assay = workspace.artifact(method, "results"), declared(method.assay)
    values = params.batch.model_dump()
    if all(path.name == PLACEHOLDER for path in root.glob("[!.]*")):
        root = workspace.artifact(method.assay, "simulation/batch")
        if not root.is_dir() or not assay.simulator:
            write_json(out / "empty.json", {})
            return f"Nothing to run on: {workspace.batch(method.assay)} is empty."
        values = assay.simulator.BATCH.copy()
    values |= {name: root / values[name] for name in ("plate_map", "masks") if values.get(name)}
    values["history"] = [root / path for path in values.get("history", ())]
    inputs = [root / values.pop("input")]
    address = os.environ.get("RAY_ADDRESS")
    with requested(
        with_companions(model), inputs, values, params.scoring.model_dump(), address
    ) as request:
        failed = len(run_into(out, request).run["errors"])
    warning = f"\n{failed} input(s) failed; see {out / 'errors.csv'}" if failed else ""
    return f"Model: {model.origin}\nReport: {out / 'report.html'}{warning}"
