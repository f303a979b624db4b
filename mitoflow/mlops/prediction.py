"""A prediction as a user asks for it: by names, with the workspace's models and criteria."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING, Any

from mitoflow.assays.contract import declared
from mitoflow.inference.models import Model
from mitoflow.inputs.options import PredictOptions
from mitoflow.mlops.ray_workers import cluster_at
from mitoflow.mlops.references import scoring_in_force
from mitoflow.results.job import Progress, Request

if TYPE_CHECKING:
    from mitoflow.inputs.discovery import Input


@contextmanager
def requested(
    model: Model,
    inputs: "Sequence[Input]",
    options: Mapping[str, Any],
    scoring: Mapping[str, Any],
    ray_address: str | None,
    progress: Progress = lambda done, total: None,
    announce: Callable[[str], None] = lambda line: None,
) -> Iterator[Request]:
    """Any cluster is joined until the block ends. `masks` among the options may be arrays."""
    assay, masks = model.description["assay"], options.get("masks")
    arrays = None if masks is None or isinstance(masks, str | PathLike) else masks
    checked = PredictOptions.parse({**options, "masks": masks if arrays is None else "arrays"}, "")
    criteria, analyser = scoring_in_force(assay, scoring), declared(assay).prediction.Predictor
    for used in (model, *model.companions.values()):
        announce(f"Model: {used.origin}")
    with cluster_at(ray_address, checked.device) as cluster:
        yield Request(
            analyser, model, inputs, checked, criteria, arrays, cluster, progress, announce
        )
