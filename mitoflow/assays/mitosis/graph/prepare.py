"""Crops with their surroundings, raw or equalised as they came."""

from pathlib import Path

import pandas as pd

from mitoflow.assays.mitosis.framing import Framing
from mitoflow.assays.mitosis.prepare import write_examples
from mitoflow.assays.mitosis.settings import CropSettings
from mitoflow.assays.mitosis.stages import DEAD, living_stages


def prepare(manifest: pd.DataFrame, settings: CropSettings, out: Path) -> None:
    names = (*living_stages(settings.classes), DEAD)
    write_examples(manifest, names, Framing(wide=True), settings, out)
