"""One table of all development cells: settings are scored by folds of it."""

from pathlib import Path

import pandas as pd

from mitoflow.assays.morphology.cells import Cells
from mitoflow.assays.morphology.dataset import labelled_cells
from mitoflow.assays.morphology.settings import TableSettings
from mitoflow.storage import write_json


def prepare(manifest: pd.DataFrame, settings: TableSettings, out: Path) -> None:
    Cells.of(labelled_cells(manifest), settings.leave_out).write(out / "cells.npz")
    write_json(out / "outlining.json", manifest["outlining"].iloc[0])
