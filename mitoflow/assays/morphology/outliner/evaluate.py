"""An outliner on the test images that have masks, and on simulated cultures."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from mitoflow.assays.morphology.dataset import outlined_fields
from mitoflow.assays.morphology.outliner.model import Outliner
from mitoflow.assays.morphology.outliner.patches import Field, held_out_cultures
from mitoflow.assays.morphology.outliner.scores import tally
from mitoflow.assays.morphology.settings import Outlining
from mitoflow.errors import MitoflowError
from mitoflow.imaging.matching import Tally
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.reports import agreement
from mitoflow.training.comparison import Outcomes

if TYPE_CHECKING:
    from mitoflow.assays.morphology.params import Params

HEADLINE = ("f1",)
TEST_CULTURES = 12


def tallies(
    outliner: Outliner, fields: Mapping[str, Field], settings: Outlining
) -> dict[str, Tally]:
    """As one run of `predict` would outline them, but whether or not it would trust them."""
    zoom = settings.zoom or outliner.best_zoom([image for image, _ in fields.values()]) or 1
    return {
        name: tally(
            cells, outliner.outline(image, zoom).enlarged(image.shape, settings.smallest_cell)
        )
        for name, (image, cells) in fields.items()
    }


def _by_dataset(
    outliner: Outliner, manifest: pd.DataFrame, settings: Outlining
) -> dict[str, dict[str, Tally]]:
    fields = {name: outlined_fields(items) for name, items in manifest.groupby("dataset")}
    return {name: tallies(outliner, some, settings) for name, some in fields.items() if some}


def outcomes(model: Model, manifest: pd.DataFrame, params: "Params", labeller: Model) -> Outcomes:
    if not (found := _by_dataset(Outliner.load(model, Hardware()), manifest, params.data)):
        raise MitoflowError("no test image has a mask")
    return {item: own.outcomes("cell") for some in found.values() for item, own in some.items()}


def evaluate(model: Model, manifest: pd.DataFrame, params: "Params", out: Path) -> dict[str, Any]:
    outliner, cultures = Outliner.load(model, Hardware()), held_out_cultures(TEST_CULTURES, seed=1)
    found = _by_dataset(outliner, manifest, params.data)
    named = {f"simulated culture {number}": field for number, field in enumerate(cultures, 1)}
    found["simulated_cultures"] = tallies(outliner, named, Outlining())
    agreement.write_counts(
        out, {item: (own.true, own.found) for some in found.values() for item, own in some.items()}
    )
    return {name: sum(some.values(), Tally()).scores() for name, some in found.items()}
