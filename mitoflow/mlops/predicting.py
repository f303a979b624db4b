"""A prediction as a user asks for it: by names, with the workspace's model and criteria."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mitoflow.assays.contract import Method, Predictor, assay_module
from mitoflow.errors import MitoflowError
from mitoflow.inputs.discovery import Input
from mitoflow.inputs.options import EVERY_ASSAY, PredictOptions
from mitoflow.mlops.references import find_model, scoring_in_force
from mitoflow.mlops.spreading import cluster_at
from mitoflow.results.prediction import Outcome, Request


def find_and_predict(
    assay: str,
    inputs: Sequence[Input],
    out: Path,
    method: str | None,
    reference: str | None,
    options: Mapping[str, Any],
    scoring: Mapping[str, Any],
    ray_address: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    announce: Callable[[str], None] = lambda origin: None,
) -> Outcome:
    Method.named(assay, method)
    predictor: Predictor = assay_module(assay, "predict")
    checked = PredictOptions.parse(options, "")
    for name in checked.model_dump(exclude_defaults=True):
        if name not in EVERY_ASSAY | predictor.OPTIONS:
            raise MitoflowError(f"{assay} has no use for --{name.replace('_', '-')}")
    criteria, model = scoring_in_force(assay, scoring), find_model(assay, method, reference)
    announce(model.origin)
    with cluster_at(ray_address, checked.device) as cluster:
        request = Request(assay, inputs, out, checked, criteria, cluster, progress)
        return predictor.predict(request, model)
