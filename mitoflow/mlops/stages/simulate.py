"""Draws the data that an assay trains on and is run on until a lab brings its own."""

from mitoflow.assays.contract import Simulator, assay_module
from mitoflow.learning.models import SIMULATED
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import fresh_folder, write_json


def simulate(workspace: Workspace, assay: str) -> str:
    params = workspace.params(assay)
    out = fresh_folder(workspace.artifact(assay, "simulation"))
    wanted = SIMULATED in params.data.datasets
    write_json(out / "simulation.json", {"drawn": wanted})  # DVC does not keep an empty folder
    if not wanted:
        return f"{assay} trains on no simulation."
    simulator: Simulator = assay_module(assay, "simulation")
    simulator.simulate(params.simulation, out / SIMULATED, out / "batch")
    return f"Simulated data: {out}"
