"""Sequences with a margin, so that they can be turned."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from mitoflow.assays.divisions.examples import write_examples
from mitoflow.assays.divisions.sequence.detector import VIEWER, sequences
from mitoflow.assays.divisions.settings import PatchSettings

STORED_SIDE = 64


def prepare(manifest: pd.DataFrame, settings: PatchSettings, out: Path) -> None:
    wider = replace(VIEWER, patches=partial(sequences, side=STORED_SIDE))
    write_examples(manifest, wider, settings, out)
