"""Draws the data that an assay trains on and is run on until a lab brings its own."""

from mitoflow.assays.contract import declared
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import SIMULATED
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import building, write_json


def simulate(workspace: Workspace, assay: str) -> str:
    params, simulator = workspace.params(assay), declared(assay).simulator
    wanted = SIMULATED in params.data.datasets
    if wanted and not simulator:
        raise MitoflowError(f"{assay} has no simulation; take it out of data.datasets")
    with building(out := workspace.artifact(assay, "simulation")) as scratch:
        write_json(scratch / "simulation.json", {"drawn": wanted})  # DVC keeps no empty folder
        if wanted and simulator:
            simulator.simulate(params.simulation, scratch / SIMULATED, scratch / "batch")
    return f"Simulated data: {out}" if wanted else f"{assay} trains on no simulation."
