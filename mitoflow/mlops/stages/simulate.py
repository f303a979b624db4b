"""Draws the data that an assay trains on and is run on until a lab brings its own."""

from mitoflow.assays.contract import Simulator, assay_module
from mitoflow.inference.models import SIMULATED
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import building, write_json


def simulate(workspace: Workspace, assay: str) -> str:
    params = workspace.params(assay)
    wanted = SIMULATED in params.data.datasets
    with building(out := workspace.artifact(assay, "simulation")) as scratch:
        write_json(scratch / "simulation.json", {"drawn": wanted})  # DVC keeps no empty folder
        if wanted:
            simulator: Simulator = assay_module(assay, "simulation")
            simulator.simulate(params.simulation, scratch / SIMULATED, scratch / "batch")
    return f"Simulated data: {out}" if wanted else f"{assay} trains on no simulation."
