"""An assay's data as they are now: a row for each item, with its split."""

import pandas as pd

from mitoflow.assays.contract import declared
from mitoflow.datasets.manifest import assemble
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import SIMULATED
from mitoflow.mlops.workspace import Workspace


def scan_data(workspace: Workspace, assay: str) -> pd.DataFrame:
    settings = workspace.params(assay).data
    dataset = declared(assay).dataset
    rows = []
    for name in dict.fromkeys(settings.datasets):
        folder = workspace.dataset(assay, name)
        if not (found := dataset.scan(folder, settings)):
            remedy = "simulate" if name == SIMULATED else "data fetch` or `mitoflow data import"
            raise MitoflowError(f"{folder} holds no items; run `mitoflow {remedy}`")
        rows += [row | {"dataset": name} for row in found]
    return assemble(
        rows,
        settings.exclude,
        settings.move_to_validation,
        settings.validation_share,
        settings.test_share,
    )
