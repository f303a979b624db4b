"""Linked grey patches."""

from pathlib import Path

import pandas as pd

from mitoflow.assays.divisions.examples import write_examples
from mitoflow.assays.divisions.published.candidates import VIEWER
from mitoflow.assays.divisions.settings import PatchSettings


def prepare(manifest: pd.DataFrame, settings: PatchSettings, out: Path) -> None:
    write_examples(manifest, VIEWER, settings, out)
